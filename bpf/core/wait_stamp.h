/* SPDX-License-Identifier: MIT */
/* What is known of each thread's current absence from the CPU. It lasts through upgrades. */
#pragma once

#include "core/quota.h"
#include "shared/waits.h"

#define TASK_RUNNING	     0x0000
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_DEAD	     0x0080
#define TASK_NOLOAD	     0x0400
#define TASK_RTLOCK_WAIT     0x1000 /* for a spinlock, with PREEMPT_RT */

/* Chooses among a thread's brief waits in one state. See wait_weight(). */
struct brief_waits {
	__u32 until_sample_ns;
	__u32 after_sample_ns; /* the rest of the period in which that sample falls */
};

/* The map is pinned, so another release's programs may get this layout. */
struct wait_stamp {
	__u64 since_ns; /* when the thread left the CPU, or 0 if it has run since */
	__u64 woken_ns; /* when it was woken, or 0; see runnable_since() */
	__u32 switches; /* its count of context switches at since_ns */
	__u8 state;	/* enum perfpin_wait_state, until woken_ns */
	__u8 is_older;	/* the wait began before since_ns, when recording did */
	__u16 reserved;
	__u64 queue;		    /* struct cfs_rq *, where it became runnable; or 0 */
	__u64 throttled_ns;	    /* that queue's total then */
	__u64 run_delay_ns;	    /* the thread's total in run queues at since_ns */
	__u64 jiffies;		    /* at since_ns */
	struct perfpin_waker waker; /* unless its tid is 0 */
	struct brief_waits brief[PERFPIN_WAIT_STATES];
};

PERFPIN_ASSERT_SIZE(wait_stamp, 112);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, 1); /* BPF_F_NO_PREALLOC */
	__type(key, int);
	__type(value, struct wait_stamp);
} stamps SEC(".maps");

/* Kernel threads with nothing to do are uninterruptible too, but ps shows them as idle. */
static __always_inline enum perfpin_wait_state sleep_state(unsigned int task_state)
{
	if ((task_state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ||
	    task_state & TASK_RTLOCK_WAIT)
		return PERFPIN_WAIT_UNINTERRUPTIBLE;
	return PERFPIN_WAIT_SLEEPING;
}

static __always_inline __u32 count_switches(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Whether the stamp is of the task's present wait. Ask only about a task that is off the CPU. */
static __always_inline bool stamp_is_current(const struct wait_stamp *stamp,
					     const struct task_struct *task)
{
	return stamp->since_ns && stamp->switches == count_switches(task);
}
