/* SPDX-License-Identifier: MIT */
/* The scheduler's types that the hooks for waits read. */
#pragma once

#include "controllers.h"

#define PREEMPT_COUNT_INTERRUPT 0xff0100 /* in an NMI, an interrupt or a softirq */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info___arm64 {
	__u64 preempt_count;
};

struct sched_info___queued {
	unsigned long long run_delay;
	unsigned long long last_queued;
};

struct task_struct___state {
	struct sched_info___queued sched_info; /* empty without CONFIG_SCHED_INFO */
	struct thread_info___arm64 thread_info;
	unsigned int __state;
};

struct rq___throttling {
	__u64 clock;
	__u64 clock_pelt;
	unsigned long lost_idle_time;
};

/* The times are of throttling by the queue's own quota or by an ancestor's. */
struct cfs_rq___throttling {
	struct rq___throttling *rq;
	struct task_group *tg;
	int throttle_count;
	__u64 throttled_clock_pelt;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_self; /* this and the next are there from 6.6 */
	__u64 throttled_clock_self_time;
};

#pragma clang attribute pop
