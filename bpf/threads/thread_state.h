/* SPDX-License-Identifier: MIT */
/* What a thread is doing, and since when. */
#pragma once

#include <tasks.h>

#include "core/state.h"
#include "core/wait_split.h"

#define LISTED(task) ((const struct task_struct___listed *)(task))

static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(LISTED(task), on_cpu);
}

static __always_inline bool has_run_queues(void)
{
	return bpf_core_field_exists(struct sched_entity___groups, cfs_rq) &&
	       bpf_core_field_exists(struct cfs_rq___clocks, rq);
}

static __always_inline const struct rq___clocks *run_queue_of(const struct task_struct *task)
{
	const struct sched_entity___groups *entity = (const void *)&task->se;

	return read_field((const struct cfs_rq___clocks *)read_field(entity, cfs_rq), rq);
}

/* The scheduler's clock, to within a tick. It is not the clock of any BPF helper. */
static __always_inline __u64 scheduler_now(void)
{
	const struct task_struct *reader = bpf_get_current_task_btf();

	return has_run_queues() ? read_field(run_queue_of(reader), clock) : reader->se.exec_start;
}

/*
 * When the task left the CPU, on the scheduler's clock. exec_start has that time on a clock that
 * stops for interrupts and stolen time, so it gives only a bound. The task's last arrival plus the
 * length of that run is exact, but only for the fair classes.
 */
static __always_inline __u64 scheduler_departure(const struct task_struct *task)
{
	__u64 latest = task->se.exec_start, after_run;

	if (has_run_queues()) {
		const struct rq___clocks *queue = run_queue_of(task);

		latest += read_field(queue, clock) - read_field(queue, clock_task);
	}
	if (!bpf_core_field_exists(LISTED(task)->sched_info))
		return latest;
	after_run = LISTED(task)->sched_info.last_arrival + task->se.sum_exec_runtime -
		    task->se.prev_sum_exec_runtime;
	return MIN(latest, after_run);
}

/* How long the task has been in its state, for when no stamp tells. */
static __always_inline __u64 scheduler_age(const struct task_struct *task, __u32 state)
{
	const __u64 now = scheduler_now();
	__u64 since = 0;

	if (bpf_core_field_exists(LISTED(task)->sched_info)) {
		__u64 arrival = LISTED(task)->sched_info.last_arrival;
		__u64 queued = LISTED(task)->sched_info.last_queued;

		/* clang would make this one load at a variable offset: six passes for Linux 7.3. */
		barrier_var(arrival);
		barrier_var(queued);
		if (state == PERFPIN_THREAD_RUNNING)
			since = arrival;
		else if (state == PERFPIN_THREAD_RUNNABLE)
			since = queued;
	}
	if (!since)
		since = scheduler_departure(task);
	return now > since ? now - since : 0;
}

static __always_inline enum perfpin_thread_state state_of(const struct task_struct *task)
{
	const unsigned int state = LISTED(task)->__state;

	if (is_on_cpu(task))
		return PERFPIN_THREAD_RUNNING;
	if (state & TASK_STOPPED_OR_TRACED)
		return PERFPIN_THREAD_STOPPED;
	if (state != TASK_RUNNING)
		return (enum perfpin_thread_state)sleep_state(state);
	return task_is_throttled(task) ? PERFPIN_THREAD_THROTTLED : PERFPIN_THREAD_RUNNABLE;
}

/* Sets the item's waits, and the start of its state. */
static __always_inline void take_stamp(struct perfpin_thread_item *item,
				       const struct wait_stamp *stamp,
				       const struct task_struct *task)
{
	__u64 lengths[WAIT_PARTS];

	wait_split(stamp, task, item->time_ns, lengths);
	item->since_ns = item->time_ns - lengths[WAIT_THROTTLED] - lengths[WAIT_RUNNABLE];
	if (item->state != PERFPIN_THREAD_RUNNABLE && item->state != PERFPIN_THREAD_THROTTLED)
		item->since_ns -= lengths[WAIT_ASLEEP];
	/* The hooks store nothing on a CPU that the monitor leaves out. */
	if (settings.bank_of_cpu[bounded(LISTED(task)->wake_cpu, PERFPIN_MAX_CPUS)] == NO_BANK)
		return;
	for (int part = 0; part < WAIT_PARTS; part++)
		item->waited_ns[bounded(part_state(stamp, part), PERFPIN_WAIT_STATES)] +=
			lengths[part];
}

/* Returns whether the task has been off the CPU since it had made this many switches. */
static __always_inline bool has_stood_still(const struct task_struct *task, __u32 switches)
{
	return !is_on_cpu(task) && count_switches(task) == switches;
}

/* Fills in all of the item but its header and record. Returns a time after which it has not run. */
static __always_inline __u64 read_thread_state(struct perfpin_thread_item *item,
					       struct task_struct *task, __u32 switches)
{
	const struct wait_stamp *stamp = bpf_task_storage_get(&stamps, task, NULL, 0);
	__u64 off_since_ns = 0;

	*item = (struct perfpin_thread_item){ .tid = task->pid, .state = state_of(task) };
	item->time_ns = bpf_ktime_get_boot_ns();
	item->since_ns = item->time_ns;
	if (stamp && item->state != PERFPIN_THREAD_RUNNING && stamp_is_current(stamp, task)) {
		off_since_ns = stamp->since_ns;
		take_stamp(item, stamp, task);
	}
	/* The hooks rewrite the stamp of a thread that has run meanwhile, and record its waits. */
	if (!has_stood_still(task, switches)) {
		*item = (struct perfpin_thread_item){ .tid = task->pid,
						      .state = PERFPIN_THREAD_RUNNING,
						      .time_ns = item->time_ns,
						      .since_ns = item->time_ns };
		off_since_ns = 0;
	}
	if (!stamp || !off_since_ns || (stamp->is_older && item->since_ns == off_since_ns)) {
		const __u64 age_ns = scheduler_age(task, item->state);

		item->since_ns =
			MIN(item->since_ns,
			    item->time_ns - MIN(age_ns, item->time_ns - task->start_boottime));
	}
	return off_since_ns ?: item->time_ns;
}
