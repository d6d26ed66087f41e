/* SPDX-License-Identifier: MIT */
/* Throttling by a CPU quota. Only probe reads are used, so this works in any program. */
#pragma once

#include "controllers.h"
#include "core/common.h"

/*
 * Whether a quota of the task's cgroup, or of an ancestor, keeps it off the CPU. Ask when it is
 * switched out or woken, because the throttling has ended by the time it is switched in.
 */
static __always_inline bool task_is_throttled(const struct task_struct *task)
{
	const struct task_struct___6_18 *recent = (void *)task;
	const struct sched_entity___groups *entity;
	const struct cfs_rq *queue;

	/* From 6.18, a task in a throttled cgroup runs on until it would return to user mode. */
	if (bpf_core_field_exists(recent->throttled))
		return BPF_CORE_READ(recent, throttled);
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return false;
	entity = (void *)&task->se;
	queue = BPF_CORE_READ(entity, cfs_rq);
	return BPF_CORE_READ(queue, throttle_count) > 0;
}
