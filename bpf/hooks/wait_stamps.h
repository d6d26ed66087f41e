/* SPDX-License-Identifier: MIT */
/*
 * Notes when each thread leaves the CPU, and when and by whom it is woken. During an upgrade both
 * generations do that, to the same effect.
 *
 * Stamps are never allocated here with a scheduler's lock held: on some kernels an allocation can
 * wake kswapd, which would deadlock.
 */
#pragma once

#include "core/wait_state.h"

#define STORAGE_CREATE 1 /* BPF_LOCAL_STORAGE_GET_F_CREATE */

static __always_inline struct wait_stamp *stamp_of(struct task_struct *task)
{
	return bpf_task_storage_get(&stamps, task, NULL, 0);
}

static __always_inline struct wait_stamp *stamp_create(struct task_struct *task)
{
	return bpf_task_storage_get(&stamps, task, NULL, STORAGE_CREATE);
}

static __always_inline unsigned int task_state(const struct task_struct *task)
{
	return ((const struct task_struct___state *)task)->__state;
}

static __always_inline void stamp_begin(struct wait_stamp *stamp, const struct task_struct *task,
					unsigned int state, __u64 now_ns)
{
	stamp->since_ns = now_ns;
	stamp->jiffies = bpf_jiffies64();
	stamp->switches = count_switches(task);
	stamp->state = sleep_state(state);
	stamp->is_older = false;
	stamp->waker.tid = 0;
	if (state == TASK_RUNNING) {
		stamp_runnable(stamp, task, now_ns);
		return;
	}
	stamp->woken_ns = 0;
	stamp->queue = 0;
	if (splits_by_run_delay())
		stamp->run_delay_ns = run_delay_ns(task);
}

SEC("tp_btf/sched_switch")
int perfpin_leave(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[1];
	const bool is_preempted = arguments[0];
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct absence *absence = array_at(&absences, this_bank());
	struct wait_stamp *stamp;

	/* One thread's absence ends where the other's begins. */
	if (absence) {
		absence->task = arguments[2];
		absence->end_ns = now_ns;
	}
	if (!task->pid || arguments[3] & TASK_DEAD || !(stamp = stamp_of(task)))
		return 0;
	/* A task that was about to sleep stays runnable if it is preempted or has a signal. */
	if (is_preempted || task_state(task) == TASK_RUNNING)
		stamp_begin(stamp, task, TASK_RUNNING, now_ns);
	else
		stamp_begin(stamp, task, arguments[3], now_ns);
	return 0;
}

/* In an interrupt, the current task has nothing to do with what is being done. */
static __always_inline bool in_interrupt(const void *ctx, struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
	const struct user_regs *entry = (void *)bpf_task_pt_regs(task);
	__s64 system_call = -1;

	/*
	 * The preemption count is out of a program's reach here. But interrupts have a stack of
	 * their own, unless they come from user mode, and then they are not a system call.
	 */
	if ((__u64)ctx < (__u64)task->stack || (__u64)ctx > (__u64)entry)
		return true;
	if (task->flags & PF_KTHREAD)
		return false;
	bpf_probe_read_kernel(&system_call, sizeof(system_call), &entry->orig_ax);
	return system_call < 0;
#else
	return ((const struct task_struct___state *)task)->thread_info.preempt_count &
	       PREEMPT_COUNT_INTERRUPT;
#endif
}

/* Reading the ticks costs less than reading a clock. */
static __always_inline bool is_surely_brief(const struct wait_stamp *stamp)
{
	return (bpf_jiffies64() - stamp->jiffies + 2) * settings.tick_ns < wait_settings.period_ns;
}

/* Only this tracepoint runs in the waker. sched_wakeup can run on the woken thread's CPU. */
SEC("tp_btf/sched_waking")
int perfpin_waker(__u64 *arguments)
{
	struct wait_stamp *stamp = stamp_of((void *)arguments[0]);
	struct task_struct *waker;

	if (!stamp || !stamp->since_ns || stamp->woken_ns || is_surely_brief(stamp))
		return 0;
	if (splits_by_run_delay())
		stamp->woken_ns = bpf_ktime_get_boot_ns();
	waker = bpf_get_current_task_btf();
	if (!waker->pid || in_interrupt(arguments, waker))
		return 0;
	stamp->waker.pid = waker->tgid;
	stamp->waker.tid = waker->pid;
	((__u64 *)stamp->waker.comm)[0] = ((const __u64 *)waker->comm)[0];
	((__u64 *)stamp->waker.comm)[1] = ((const __u64 *)waker->comm)[1];
	return 0;
}

/* The loader leaves this out if splits_by_run_delay(). */
SEC("tp_btf/sched_wakeup")
int perfpin_woken(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wait_stamp *stamp = stamp_of(task);

	if (stamp && stamp->since_ns && !stamp->woken_ns)
		stamp_runnable(stamp, task, bpf_ktime_get_boot_ns());
	return 0;
}

SEC("tp_btf/task_newtask")
int perfpin_born(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wait_stamp *stamp = stamp_create(task);

	if (stamp)
		stamp_begin(stamp, task, TASK_RUNNING, bpf_ktime_get_boot_ns());
	return 0;
}

/*
 * The loader runs this once the hooks above are attached, for the threads that are waiting already.
 * A running thread gets a stamp too, which is replaced when it leaves the CPU.
 */
SEC("iter/task")
int perfpin_seed(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[1];
	struct wait_stamp *stamp = task ? stamp_create(task) : NULL;

	/* Leave alone a stamp that the hooks have kept up, because they may be writing it. */
	if (!stamp || (stamp->jiffies && stamp->switches == count_switches(task)))
		return 0;
	stamp_begin(stamp, task, task_state(task), bpf_ktime_get_boot_ns());
	stamp->is_older = true;
	return 0;
}
