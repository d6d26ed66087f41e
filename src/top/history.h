/* SPDX-License-Identifier: MIT */
/* Each cgroup's usage over time: measured while `top` runs, and recalled from the monitor before. */
#pragma once

#include "model/accounts.h"

struct line {
	char *path;
	struct figures used;
	__u32 measured;
	bool removed;
};

struct reading {
	struct interval interval;
	struct line *lines;
	size_t count;
	bool from_samples; /* then it has only CPU time */
};

/* A zeroed history is empty. */
struct history {
	struct reading *watched; /* oldest first */
	size_t count;
	size_t lines;
	struct reading recalled;
};

/* The index of the first sampled event that is a clock, or layout.events. */
__u32 first_clock(const struct perfpin_meta *meta);

void history_release(struct history *history);

/* Call accounts_compare() first. The oldest readings are dropped to make room. */
int history_add(struct history *history, const struct accounts *accounts);

/* Returns the reading that covers this time, or NULL. Valid until the next history_add(). */
struct reading *history_find(struct history *history, __u64 time_ns);

/*
 * Fills history->recalled with the windows that an interval touches: from the monitor's history, or
 * failing that from its samples. Returns -ENODATA if neither reaches back to them.
 */
int history_recall(struct history *history, struct perfpin_reader *reader,
		   const struct status *status, const struct selector *selector,
		   struct interval interval);
