/* SPDX-License-Identifier: MIT */
/* What each CPU keeps for the accounting of cgroups. The loader needs only its size. */
#pragma once

#include <perfpin/abi.h>

#define RECENT_CGROUP_BITS 4
#define RECENT_CGROUPS	   (1 << RECENT_CGROUP_BITS)

/* A cgroup that has run on this CPU. */
struct recent_cgroup {
	__u64 cgroup; /* struct cgroup *, valid only while the slot is looked up */
	__u64 id;
	__u32 slot;	/* to charge, or 0 */
	__u32 sequence; /* the census's, when the slot was looked up */
	__u64 deferred; /* union deferred_charge, which may be for an earlier cgroup's slot */
};

/* The running task, and the cgroup to charge. */
struct cpu_account {
	__u64 task;	    /* struct task_struct * */
	__u64 runtime_ns;   /* the task's runtime at the last update */
	__u64 clock_ns;	    /* the scheduler's clock at that update */
	__u64 cgroup_id;    /* 0 while idle */
	__u64 unpaid_ns;    /* what its tasks have run since the last charge */
	__u64 run_delay_ns; /* the task's time on run queues at the last update */
	__u64 unpaid_delay_ns;
	__u32 slot; /* to charge */
	__u32 bank;
	__u32 active;
	__u32 busy;
	__u64 idle_since_ns;
	struct recent_cgroup recent[RECENT_CGROUPS]; /* by a hash of the id */

	/* An array's elements are not aligned. This keeps the next CPU's off these cache lines. */
	__u64 padding[7];
};
