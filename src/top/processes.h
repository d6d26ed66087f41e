/* SPDX-License-Identifier: MIT */
/* The processes of one cgroup, ranked by their samples. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

struct process {
	__u32 pid;
	__u64 weight;
	struct phrase rate;
	char comm[ESCAPED_SIZE(PERFPIN_COMM_SIZE)]; /* of its busiest thread */
};

struct processes {
	struct process *all; /* the busiest first */
	size_t count;
};

/* Replaces the list with that of a profile that is grouped by pid and then by comm. */
int processes_fill(struct processes *processes, const struct profile *profile);
void processes_clear(struct processes *processes);
