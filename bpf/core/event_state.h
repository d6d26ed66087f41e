/* SPDX-License-Identifier: MIT */
#pragma once

#include "core/common.h"

/* What one generation knows of one event on one CPU. */
struct event_state {
	__u64 event;	   /* struct perf_event *; 0 until its first sample */
	__u64 first_count; /* its count then */
	__u64 accounted;   /* samples seen or missed since; or a tracepoint's hits since its last */

	/* After a heartbeat has found the event throttled, its samples are timed for a while. */
	__u64 timed_beats;   /* how many more heartbeats that lasts */
	__u64 sampled_ns;    /* the latest timed sample */
	__u64 tick;	     /* the CPU's count of ticks at that sample */
	__u64 tick_began_ns; /* the first sample after that tick */
	__u64 over_limit;    /* whether the latest throttling was caused by the rate */

	/* At the latest sample that read the counters. */
	__u64 counted_ns;
	__u64 task; /* struct task_struct *; 0 once another has been seen */
	__u64 task_start_ns;
	__u64 task_switches;
};
