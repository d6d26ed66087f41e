/* SPDX-License-Identifier: MIT */
#pragma once

#include "core/common.h"

/* What one generation knows of one event on one CPU. */
struct event_state {
	__u64 event;	   /* struct perf_event *; 0 until its first sample */
	__u64 first_count; /* its count then */
	__u64 accounted;   /* samples seen or missed since; or a tracepoint's hits since its last */
	__u64 wary_beats;  /* how many more heartbeats until throttling is forgotten */
	__u64 wary_ns;	   /* of the latest sample while it is not */

	/* At the latest sample that read the counters. */
	__u64 counted_ns;
	__u64 task; /* struct task_struct *; 0 once another has been seen */
	__u64 task_start_ns;
	__u64 task_switches;
};
