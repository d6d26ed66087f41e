/* SPDX-License-Identifier: MIT */
/*
 * Charges CPU time and counters to the cgroup whose task has been running. CPU time is the
 * scheduler's own figure, as in cpu.stat: it needs no clock, and leaves out steal time.
 */
#pragma once

#include "cgroup/charges.h"
#include "store/counters.h"

#define IDLE_SLOT (~0U)

#define REFRESH_NS (NSEC_PER_SEC / 100)

#define RATE_MEMORY_SHIFT 24 /* 17 ms */

/*
 * A multiplexed counter stays on or off the PMU for far longer than a cgroup usually runs, so most
 * runs are measured wholly or not at all. The unmeasured time is estimated from the cgroup's recent
 * rate, which is kept in one word: events in the high half, nanoseconds in the low.
 */
static __always_inline __u64 rate_learn(__u64 rate, __u64 events, __u64 ns)
{
	__u64 excess;

	events += rate >> 32;
	ns += (__u32)rate;
	excess = ns >> RATE_MEMORY_SHIFT ?: 1;
	return events / excess << 32 | ns / excess;
}

/* Returns PERFPIN_NOT_MEASURED until the counter has been on the PMU while this cgroup ran. */
static __always_inline __u64 estimate(__u32 slot, __u32 counter, bool has_run,
				      const struct reading *before, const struct reading *now)
{
	__u64 *rate = array_at(&rates, slot * settings.layout.counters + counter);
	__u64 running = now->running_ns - before->running_ns, delta = now->value - before->value;
	__u64 enabled = now->enabled_ns - before->enabled_ns, known;

	if (!rate)
		return PERFPIN_NOT_MEASURED;
	*rate = known = rate_learn(has_run ? *rate : 0, delta, running);
	if (!(__u32)known)
		return PERFPIN_NOT_MEASURED;
	return enabled > running ? delta + (enabled - running) * (known >> 32) / (__u32)known :
				   delta;
}

__global int charge_counter(const struct cpu_account *t, __u32 counter)
{
	struct perfpin_cgroup_slot *slot;
	struct perfpin_health *account;
	struct baseline *baseline, before;
	struct reading now;
	__u64 delta;

	if (!t)
		return 0;
	baseline = baseline_of(t->bank, settings.layout.events, counter);
	if (!baseline)
		return 0;
	before = *baseline;
	baseline->valid = counter_read(t->bank, counter, &now);
	baseline->reading = now;
	if (!t->slot || !before.valid || !baseline->valid)
		return 0;

	counter = bounded(counter, PERFPIN_MAX_COUNTERS);
	slot = array_at(&cgroups, t->slot);
	delta = now.value - before.reading.value;
	if (counter_is_scaled(counter))
		delta = estimate(slot ? t->slot : 0, counter,
				 !slot || slot->measured >> counter & 1, &before.reading, &now);
	if (delta >= PERFPIN_NOT_MEASURED)
		return 0;
	if (!slot) {
		account = array_at(&health, t->bank);
		if (account)
			account->idle_counters[bounded(counter, PERFPIN_MAX_COUNTERS)] += delta;
		return 0;
	}
	if (delta)
		atomic_add(&slot->own.counters[bounded(counter, PERFPIN_MAX_COUNTERS)], delta);
	if (unlikely(!(slot->measured >> counter & 1)))
		__sync_fetch_and_or(&slot->measured, 1U << counter);
	return 0;
}

static __always_inline void charge_idle(struct cpu_account *t)
{
	struct perfpin_health *account = array_at(&health, t->bank);
	__u64 now_ns = bpf_ktime_get_ns();

	if (account && t->slot == IDLE_SLOT)
		account->idle_ns += now_ns - t->idle_since_ns;
	t->idle_since_ns = now_ns;
}

/* Charges what the CPU's tasks have run to its cgroup, and makes another its cgroup, or none. */
static __always_inline void cpu_account_settle(struct cpu_account *t, const struct control *commit,
					       const struct cgroup *cgroup, __u64 id,
					       bool may_defer)
{
	__u32 next = 0;

	if (t->slot && t->slot != IDLE_SLOT)
		charge(recent_cgroup(t, t->cgroup_id), t->slot, t->unpaid_ns, t->unpaid_delay_ns,
		       may_defer);
	t->unpaid_ns = t->unpaid_delay_ns = 0;

	if (t->active && id)
		next = recent_slot(recent_cgroup(t, id), commit, cgroup, id);
	else if (t->active && !settings.filter.scope_size)
		next = IDLE_SLOT;
	if (t->slot == IDLE_SLOT || next == IDLE_SLOT)
		charge_idle(t);
	/* Between two cgroups outside the scope, nothing is read. */
	if (t->slot || next)
		for_each_counter(i)
			charge_counter(t, i);
	t->slot = next;
	t->cgroup_id = id;
}

static __always_inline __u64 *moved_ns(struct hints *hint, const struct task_struct *task)
{
	return &hint->moved_ns[bounded(task->tgid, ARRAY_SIZE(hint->moved_ns))];
}

/*
 * The fair scheduling class records a task's runtime when it picks the task. For the other classes,
 * the elapsed time is an upper bound.
 */
static __always_inline __u64 runtime_since_picked(const struct cpu_account *t,
						  const struct task_struct *task)
{
	__u64 ran_ns = task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
	__u64 now_ns = task->se.exec_start;

	return now_ns > t->clock_ns ? MIN(ran_ns, now_ns - t->clock_ns) : 0;
}

/*
 * cgroup_attach_task fires just after a task has moved. If its timestamp is much older than this
 * run, it belongs to an earlier move, and the task has only just moved.
 */
static __always_inline __u64 runtime_since_moved(const struct task_struct *task, __u64 ran_ns)
{
	struct hints *hint = array_at(&hints, 0);
	__u64 since_ns = hint ? bpf_ktime_get_ns() - *moved_ns(hint, task) : 0;

	return since_ns > 2 * ran_ns + REFRESH_NS ? 0 : MIN(since_ns, ran_ns);
}

static __always_inline bool is_exiting(const struct task_struct *task)
{
	return task->flags & PF_EXITING;
}

/*
 * Accounts for a task that is not the one that the CPU was last seen to run, or not in that cgroup.
 * Counters cannot be split as time can, and stay with the cgroup that the CPU was last seen in.
 * This is a function of its own to keep the usual path in few cache lines.
 */
static __noinline void cpu_account_add_stray(struct cpu_account *t, const struct control *commit,
					     const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	const __u64 id = cgroup->kn->id;
	struct recent_cgroup *recent = recent_cgroup(t, id);
	__u64 ran_ns, delay_ns = t->run_delay_ns;
	__u32 slot;

	if (t->task != (__u64)task) {
		/* sched_switch did not fire for the switch to this task, as on some kernels. */
		ran_ns = runtime_since_picked(t, task);
		delay_ns = run_delay_before(task);
	} else {
		const __u64 total_ns = task->se.sum_exec_runtime - t->runtime_ns;

		ran_ns = runtime_since_moved(task, total_ns);
		t->unpaid_ns += total_ns - ran_ns;
	}
	slot = recent_slot(recent, commit, cgroup, id);
	if (slot)
		charge(recent, slot, ran_ns, run_delay_take(task, id, delay_ns), !is_exiting(task));
}

/* Returns whether the task is known to be in the CPU's cgroup still, and to stay there. */
static __always_inline bool cpu_account_add_runtime(struct cpu_account *t,
						    const struct control *commit,
						    const struct task_struct *task)
{
	if (!t->active || !task->pid)
		return false;
	if (t->task != (__u64)task || task->cgroups->dfl_cgrp->kn->id != t->cgroup_id) {
		cpu_account_add_stray(t, commit, task);
		return false;
	}
	t->unpaid_ns += task->se.sum_exec_runtime - t->runtime_ns;
	if (t->slot)
		t->unpaid_delay_ns += run_delay_take(task, t->cgroup_id, t->run_delay_ns);
	return !is_exiting(task);
}

/*
 * Called at a context switch, or with the current task as both arguments to bring the accounts up
 * to date. A generation begins at its first call after the commit, and its predecessor ends there.
 */
static __always_inline void accounts_update(const struct task_struct *task,
					    const struct task_struct *next, bool is_switch)
{
	__u32 bank = this_bank();
	const struct cgroup *cgroup = next->cgroups->dfl_cgrp;
	const struct control *commit = array_at(&control, 0);
	struct cpu_account *t = array_at(&tenancies, bank);
	__u64 id = next->pid ? cgroup->kn->id : 0;
	bool active, stays;

	/*
	 * Only the loader's call runs with interrupts on, so that a clock's sample can nest in it.
	 */
	if (!commit || !t || t->busy)
		return;
	active = settings.generation == committed_generation(commit);
	if (!active && !t->active)
		return;
	*(volatile __u32 *)&t->busy = true;
	barrier();
	stays = cpu_account_add_runtime(t, commit, task);
	t->task = (__u64)next;
	t->runtime_ns = next->se.sum_exec_runtime;
	t->run_delay_ns = run_delay_before(next);
	t->clock_ns = (next->pid ? next : task)->se.exec_start;
	if (!is_switch || id != t->cgroup_id || active != t->active) {
		t->bank = bank;
		t->active = active;
		cpu_account_settle(t, commit, cgroup, id, is_switch && stays && active);
	}
	barrier();
	*(volatile __u32 *)&t->busy = false;
}

static __always_inline void accounts_update_current(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (has_accounting())
		accounts_update(task, task, false);
}

/* Leaves nothing that has run on this CPU uncharged. */
static __always_inline void accounts_refresh(void)
{
	accounts_update_current();
	if (has_accounting())
		flush_bank(this_bank());
}

/*
 * Samples update the accounts too, for smoother rates than the heartbeat gives. Only a clock's
 * samples do, because other events can fire in the middle of a context switch.
 */
static __always_inline void accounts_after_sample(struct scratch *s)
{
	if (!settings.any_clock || s->sample.time_ns - s->cpu.refreshed_ns < REFRESH_NS ||
	    !event_settings(&s->sample)->is_clock)
		return;
	s->cpu.refreshed_ns = s->sample.time_ns;
	accounts_update_current();
}
