/* SPDX-License-Identifier: MIT */
/* What the cgroups used in each interval: as watched, and before that as the samples have it. */
#pragma once

#include "model/accounts.h"

struct line {
	char *path;
	struct perfpin_usage used;
	__u32 measured;
	bool removed;
};

struct moment {
	struct interval interval;
	struct line *lines;
	size_t count;
	bool from_samples; /* then it has only CPU time */
};

/* Zeroed memory is an empty one. */
struct history {
	struct moment *watched; /* oldest first */
	size_t count;
	size_t lines;
	struct moment recalled;
};

/* The index of the first sampled event that is a clock, or layout.events. */
__u32 first_clock(const struct perfpin_meta *meta);

void history_release(struct history *history);

/* accounts have been compared. The oldest moments make room. */
int history_add(struct history *history, const struct accounts *accounts);

/* The watched moment that this time is in, or NULL. Valid until the next history_add(). */
struct moment *history_find(struct history *history, __u64 time_ns);

/* Makes history->recalled the window that this time is in. -ENODATA if no samples reach it. */
int history_recall(struct history *history, struct perfpin_reader *reader,
		   const struct status *status, const struct selector *selector, __u64 time_ns);
