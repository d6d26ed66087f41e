/* SPDX-License-Identifier: MIT */
/* Charges time on run queues and OOM kills to cgroups, and declares the maps of their history. */
#pragma once

#include "cgroup/slots.h"
#include "controllers.h"
#include "shared/history.h"

const volatile struct history_settings history_settings;

/* The loader cuts the values of such a map short, so they can have no BTF. */
#define cut_array_map(name, value_type, flags)          \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_ARRAY);       \
		__uint(map_flags, flags);               \
		__uint(max_entries, 1);                 \
		__uint(key_size, sizeof(__u32));        \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

/* Readers map these. */
array_map(cgroup_stats, struct perfpin_cgroup_stats, BPF_F_MMAPABLE);
array_map(history_info, struct perfpin_history_info, BPF_F_MMAPABLE);
cut_array_map(history, struct perfpin_history_row, BPF_F_MMAPABLE);

/* Only the owner can open this. */
cut_array_map(history_states, struct history_state, 0);

/* This belongs to one generation. */
array_map(run_delays, struct run_delay, 0); /* by a hash of the thread's id */

static __always_inline bool has_history(void)
{
	return history_settings.rows != 0;
}

static __always_inline bool measures_run_queue(void)
{
	return has_history() && bpf_core_field_exists(struct sched_info, run_delay);
}

static __always_inline const struct sched_info *sched_info_of(const struct task_struct *task)
{
	return &((const struct task_struct___sched_info *)task)->sched_info;
}

/* What a task that is about to run had waited before this wait. */
static __always_inline __u64 run_delay_before(const struct task_struct *task)
{
	return measures_run_queue() && sched_info_of(task)->pcount ?
		       sched_info_of(task)->run_delay :
		       0;
}

/*
 * How long a task that has run has waited on run queues since the last call for it. The kernel adds
 * a wait to run_delay when the task gets a CPU, but also when it is moved to another, which no
 * switch shows. So the last figure is kept for each task, in a cache. If that has lost it, the
 * answer counts from fallback_ns.
 */
static __always_inline __u64 run_delay_take(const struct task_struct *task, __u64 cgroup_id,
					    __u64 fallback_ns)
{
	__u64 key = (task->start_time + cgroup_id) * HASH_MULTIPLIER + task->pid;
	__u64 hash = task->pid * HASH_MULTIPLIER >> 32, now_ns, before_ns;
	struct run_delay *known;

	if (!measures_run_queue())
		return 0;
	known = array_at(&run_delays, hash * history_settings.run_delays >> 32);
	if (!known)
		return 0;
	now_ns = sched_info_of(task)->run_delay;
	before_ns = *(volatile __u64 *)&known->ns;
	if ((known->check ^ before_ns) != key)
		before_ns = fallback_ns;
	*known = (struct run_delay){ .ns = now_ns, .check = key ^ now_ns };
	return now_ns > before_ns ? now_ns - before_ns : 0;
}

static __always_inline void charge_run_queue(__u32 index, __u64 ns)
{
	struct perfpin_cgroup_stats *stats;

	if (!measures_run_queue() || !index || !ns)
		return;
	stats = array_at(&cgroup_stats, index);
	if (stats)
		atomic_add(&stats->own.run_queue_ns, ns);
}

/* Call this for each exiting thread of a process that the OOM killer has marked. */
static __always_inline void charge_oom_kill(__u32 index, const struct task_struct *task)
{
	const struct signal_struct___oom *signal = (void *)task->signal;
	struct perfpin_cgroup_stats *stats = array_at(&cgroup_stats, index);
	struct history_state *state = array_at(&history_states, index);

	/* A process that was already ending is marked too, but not killed. */
	if (!has_history() || !index || !stats || !state || signal->live.counter ||
	    signal->group_exit_code != SIGKILL)
		return;
	/* Threads that exit at once can each find that none is left. */
	if (__sync_lock_test_and_set(&state->oom_victim, task->tgid) != (__u32)task->tgid)
		atomic_add(&stats->own.oom_kills, 1);
}

/* Hands the totals of a slot that is being evicted to its parent. */
static __always_inline void pressure_evict(__u32 index, __u32 parent_index)
{
	struct perfpin_cgroup_stats *parent = array_at(&cgroup_stats, parent_index);
	struct perfpin_cgroup_stats *old = array_at(&cgroup_stats, index);
	const struct perfpin_history_info *info = array_at(&history_info, 0);

	if (!has_history() || !old || !parent || !info)
		return;
	if (old->since_ns >= info->since_ns) {
		pressure_add(&parent->evicted, &old->own);
		pressure_add(&parent->evicted, &old->evicted);
	}
	old->since_ns = 0;
}
