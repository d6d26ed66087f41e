/* SPDX-License-Identifier: MIT */
/* Splits a thread's absence from the CPU into one wait for each state that it went through. */
#pragma once

#include "core/wait_stamp.h"
#include "sched.h"
#include "shared/waits.h"

static __always_inline enum perfpin_wait_state part_state(const struct wait_stamp *stamp,
							  enum wait_part part)
{
	if (part == WAIT_ASLEEP)
		return stamp->state;
	return part == WAIT_THROTTLED ? PERFPIN_WAIT_THROTTLED : PERFPIN_WAIT_RUNNABLE;
}

/* Returns NULL in a kernel without CPU quotas. */
static __always_inline const struct cfs_rq___throttling *run_queue(const struct task_struct *task)
{
	const struct sched_entity___groups *entity = (void *)&task->se;

	if (!bpf_core_field_exists(struct cfs_rq___throttling, throttled_clock_pelt_time))
		return NULL;
	return (void *)entity->cfs_rq;
}

/* How long the queue has been throttled in all. The kernel adds each period only when it ends. */
static __always_inline __u64 throttled_ns(const struct cfs_rq___throttling *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		const __u64 since_ns = queue->throttled_clock_self;

		return queue->throttled_clock_self_time +
		       (since_ns ? queue->rq->clock - since_ns : 0);
	}
	if (likely(!queue->throttle_count) || !bpf_core_field_exists(queue->rq->clock_pelt))
		return queue->throttled_clock_pelt_time;
	return queue->throttled_clock_pelt_time + queue->rq->clock_pelt -
	       queue->rq->lost_idle_time - queue->throttled_clock_pelt;
}

static __always_inline void stamp_runnable(struct wait_stamp *stamp, const struct task_struct *task,
					   __u64 now_ns)
{
	const struct cfs_rq___throttling *queue = run_queue(task);

	stamp->woken_ns = now_ns;
	stamp->queue = (__u64)queue;
	stamp->throttled_ns = queue ? throttled_ns(queue) : 0;
}

/* For a task that is no longer on the queue where it became runnable, which may have been freed. */
static __always_inline __u64 throttled_elsewhere_ns(const struct wait_stamp *stamp,
						    const struct cfs_rq___throttling *queue)
{
	const struct cfs_rq___throttling *old = (void *)stamp->queue;

	if ((__u64)BPF_CORE_READ(old, tg) != (__u64)queue->tg)
		return 0;
	if (bpf_core_field_exists(old->throttled_clock_self_time))
		return BPF_CORE_READ(old, throttled_clock_self_time);
	return BPF_CORE_READ(old, throttled_clock_pelt_time);
}

static __always_inline __u64 throttled_since_woken(const struct wait_stamp *stamp,
						   const struct task_struct *task)
{
	const struct cfs_rq___throttling *queue = run_queue(task);
	__u64 total_ns;

	if (!queue || !stamp->queue)
		return 0;
	if (likely((__u64)queue == stamp->queue))
		total_ns = throttled_ns(queue);
	else
		total_ns = throttled_elsewhere_ns(stamp, queue);
	return total_ns > stamp->throttled_ns ? total_ns - stamp->throttled_ns : 0;
}

/*
 * From Linux 6.18 a thread is throttled only as it leaves the CPU, so nothing needs to be noted when
 * it is woken. The scheduler's own total of time in run queues then saves a hook on sched_wakeup.
 */
static __always_inline bool splits_by_run_delay(void)
{
	return bpf_core_field_exists(struct task_struct___6_18, throttled) &&
	       bpf_core_field_exists(struct sched_info___queued, run_delay);
}

/* The scheduler adds a stay in a run queue to the total only when it ends. */
static __always_inline __u64 run_delay_ns(const struct task_struct *task)
{
	const struct sched_info___queued *info =
		&((const struct task_struct___state *)task)->sched_info;
	const __u64 queued_ns = info->last_queued;
	__u64 now_ns;

	if (likely(!queued_ns))
		return info->run_delay;
	now_ns = run_queue(task)->rq->clock;
	return info->run_delay + now_ns - MIN(queued_ns, now_ns);
}

/* Returns when the thread became runnable, or now_ns if it has not. */
static __always_inline __u64 runnable_since(const struct wait_stamp *stamp,
					    const struct task_struct *task, __u64 now_ns)
{
	/* Other CPUs took the stamp's times, and their clocks can be a little ahead. */
	const __u64 earliest_ns = MIN(stamp->woken_ns ?: stamp->since_ns, now_ns);
	__u64 queued_ns;

	if (stamp->woken_ns == stamp->since_ns)
		return earliest_ns;
	if (!splits_by_run_delay())
		return stamp->woken_ns ? earliest_ns : now_ns;
	queued_ns = run_delay_ns(task) - stamp->run_delay_ns;
	return now_ns - MIN(queued_ns, now_ns - earliest_ns);
}

/* Gives the lengths of the waits from the stamp until now_ns. */
static __always_inline void wait_split(const struct wait_stamp *stamp,
				       const struct task_struct *task, __u64 now_ns,
				       __u64 lengths[static WAIT_PARTS])
{
	const __u64 woken_ns = runnable_since(stamp, task, now_ns);
	const __u64 ready_ns = now_ns - woken_ns, total_ns = throttled_since_woken(stamp, task);

	lengths[WAIT_ASLEEP] = woken_ns - MIN(stamp->since_ns, woken_ns);
	lengths[WAIT_THROTTLED] = MIN(total_ns, ready_ns);
	lengths[WAIT_RUNNABLE] = ready_ns - lengths[WAIT_THROTTLED];
}
