/* SPDX-License-Identifier: MIT */
/*
 * The layout of the three maps that hold each cgroup's pressure and memory, and its past. A monitor
 * may lack them. docs/layout.md explains how to read them.
 */
#ifndef PERFPIN_HISTORY_H
#define PERFPIN_HISTORY_H

#include <perfpin/abi.h>

/* The index in perfpin_meta.later of the bytes that the history takes, or 0 without one. */
#define PERFPIN_META_HISTORY_MEMORY 10

/* What a cgroup has suffered for want of CPU or memory. Each can be PERFPIN_NOT_MEASURED. */
struct perfpin_pressure {
	__u64 run_queue_ns; /* as in /proc/PID/schedstat, summed over its threads */
	__u64 throttled_ns; /* by its own quota, as in cpu.stat */
	__u64 oom_kills;    /* of processes */
};

/* From the memory controller, so descendants are included. Each can be PERFPIN_NOT_MEASURED. */
struct perfpin_memory {
	__u64 bytes;
	__u64 peak_bytes;
	__u64 limit_bytes; /* also PERFPIN_NOT_MEASURED if the cgroup has no limit of its own */
};

/* ---- cgroup_stats: a struct perfpin_cgroup_stats beside each slot of cgroups ---- */

struct perfpin_cgroup_stats {
	/* When its path got the slot. The rest is valid unless this is below the history's. */
	__u64 since_ns;
	__u64 memory_changed_ns;
	struct perfpin_pressure own; /* own and evicted are as in the slot */
	struct perfpin_pressure evicted;
	struct perfpin_memory memory; /* the peak is that of all lives */
	__u64 reserved;
};

/* ---- history_info: one struct perfpin_history_info ---- */

struct perfpin_history_info {
	__u64 head;	/* the position of the latest row; the first has 1 */
	__u64 since_ns; /* from when rows have been written without a break */
	__u32 rows;
	__u32 row_size;
	/* By generation % 2. If the monitor's generation is not here, the three maps are stale. */
	__u32 generations[2];
	__u64 complete_since_ns; /* only in a snapshot, which may lack earlier rows */
	__u64 reserved[3];
};

/* ---- history: a ring of struct perfpin_history_row, each cut after layout.counters ---- */

/* What one cgroup did itself in one window. It changes in place until the window closes. */
struct perfpin_history_row {
	__u64 position; /* 0 while the row is being replaced */
	__u64 time_ns;	/* the start of the window */
	__u64 updated_ns;
	__u32 slot;
	__u32 parent; /* the slot of its parent */
	/* bytes and limit_bytes are as of updated_ns, and the peak is that of this window. */
	struct perfpin_memory memory;
	struct perfpin_pressure pressure;
	struct perfpin_usage usage;
};

#define PERFPIN_HISTORY_ROW_SIZE(counters) \
	(sizeof(struct perfpin_history_row) - (PERFPIN_MAX_COUNTERS - (counters)) * sizeof(__u64))

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_cgroup_stats, 96);
PERFPIN_ASSERT_SIZE(perfpin_history_info, 64);
PERFPIN_ASSERT_SIZE(perfpin_history_row, 264);
#endif

#endif /* PERFPIN_HISTORY_H */
