/* SPDX-License-Identifier: MIT */
/* The private side of the cgroups' history, and the arithmetic that readers share with it. */
#pragma once

#include <perfpin/history.h>

/* What the programs remember of a slot between two readings. It is pinned, and so frozen. */
struct history_state {
	__u64 cgroup; /* struct cgroup *, of the latest life */
	__u64 cgroup_id;
	__u32 busy;
	__u32 oom_victim; /* the pid of the latest */
	__u64 row;	  /* the position of its latest row; in slot 0, of any slot's */
	/* The controllers' own figures. */
	__u64 throttled_ns;
	__u64 watermark;
	__u64 limit_hits;
	/* The totals that the rows add up to. Like a row, this is cut after the counters in use. */
	struct perfpin_pressure pressure;
	struct perfpin_usage usage;
};

PERFPIN_ASSERT_SIZE(history_state, 264);

#define HISTORY_STATE_SIZE(counters) \
	(sizeof(struct history_state) - (PERFPIN_MAX_COUNTERS - (counters)) * sizeof(__u64))

/* A thread's time on run queues, as it was when last charged. */
struct run_delay {
	__u64 ns;
	__u64 check; /* the thread's key ^ ns, which two CPUs that write at once leave wrong */
};

/* These are constants to the verifier. */
struct history_settings {
	__u32 rows; /* 0 in a monitor without history */
	__u32 run_delays;
};

/* Adds figures that can be PERFPIN_NOT_MEASURED. The sum is measured if either of them is. */
static inline __u64 figure_sum(__u64 a, __u64 b)
{
	return ((a + b) & ~PERFPIN_NOT_MEASURED) | (a & b & PERFPIN_NOT_MEASURED);
}

/* The larger of two such figures. As a signed number, PERFPIN_NOT_MEASURED is the least of all. */
static inline __u64 figure_max(__u64 a, __u64 b)
{
	return (__s64)a > (__s64)b ? a : b;
}

static inline void pressure_add(struct perfpin_pressure *to, const struct perfpin_pressure *from)
{
	to->run_queue_ns = figure_sum(to->run_queue_ns, from->run_queue_ns);
	to->throttled_ns = figure_sum(to->throttled_ns, from->throttled_ns);
	to->oom_kills = figure_sum(to->oom_kills, from->oom_kills);
}

#define UNKNOWN_PRESSURE                                                  \
	((struct perfpin_pressure){ .run_queue_ns = PERFPIN_NOT_MEASURED, \
				    .throttled_ns = PERFPIN_NOT_MEASURED, \
				    .oom_kills = PERFPIN_NOT_MEASURED })

#define UNKNOWN_MEMORY                                                \
	((struct perfpin_memory){ .bytes = PERFPIN_NOT_MEASURED,      \
				  .peak_bytes = PERFPIN_NOT_MEASURED, \
				  .limit_bytes = PERFPIN_NOT_MEASURED })
