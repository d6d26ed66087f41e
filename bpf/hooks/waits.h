/* SPDX-License-Identifier: MIT */
/*
 * Records a thread's waits when it is back on the CPU, where its memory can be read. The hook runs
 * inside the scheduler, with preemption off, so each bank has one writer.
 */
#pragma once

#include "core/handover.h"
#include "hooks/wait_stamps.h"
#include "sample/app_labels.h"
#include "sample/brief_waits.h"
#include "sample/filter.h"
#include "store/notices.h"
#include "store/records.h"
#include "unwind/deep.h"

/* The frames of BPF and of the tracepoint are among this many innermost ones. */
#define MAX_HOOK_FRAMES 8

static __always_inline bool range_holds(const volatile struct text_range *range, __u64 frame)
{
	return frame - FRAME(PERFPIN_FRAME_KERNEL) - range->start < range->size;
}

/* Cuts off the hook's own frames, which are the same for every wait. */
__global int trim_kernel_stack(struct stack *stack, __u32 is_kprobe)
{
	__u32 first = is_kprobe != 0;

	if (!stack)
		return 0;
	for (__u32 i = 0; i < MAX_HOOK_FRAMES && i < stack->depth && !first; i++)
		if (range_holds(&wait_settings.schedule, stack->frames[i]) ||
		    range_holds(&wait_settings.schedule_tail, stack->frames[i]))
			first = i;
	if (first >= stack->depth)
		return 0;
	stack->depth -= first;
	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH && i < stack->depth; i++)
		stack->frames[i] = stack->frames[bounded(first + i, RECORD_WORDS)];
	return 0;
}

/* Says which windows a wait of the sample's weight falls in, if it ended at end_ns. */
static __always_inline void draft_wait_times(struct absence *absence, const struct sample *sample,
					     __u64 end_ns)
{
	const __u64 window_ns = settings.window_ns;
	const __u64 begin_ns = end_ns - MIN(sample->period, end_ns);
	const __u64 first = begin_ns / window_ns, last = (end_ns - 1) / window_ns;

	absence->record.first_window = first;
	absence->record.last_window = last;
	absence->record.first_ns = first == last ? 0 : (first + 1) * window_ns - begin_ns;
	absence->record.last_ns = first == last ? 0 : end_ns - last * window_ns;
	absence->delay_us = MIN((sample->time_ns - end_ns) / 1000, ~0U);
}

/* Prepares the sample and the record for one of the waits. Returns whether it is to be stored. */
__global int draft_wait(struct sample *sample, struct absence *absence,
			const struct wait_stamp *stamp, __u32 part)
{
	__u64 delay_ns = 0;

	if (!sample || !absence || !stamp || part >= WAIT_PARTS)
		return false;
	sample->period = absence->weights[part];
	if (!sample->period)
		return false;
	for (enum wait_part later = WAIT_THROTTLED; later < WAIT_PARTS; later++)
		delay_ns += later > part ? absence->lengths[later] : 0;
	draft_wait_times(absence, sample, absence->end_ns - delay_ns);
	absence->record.state = part_state(stamp, part);
	absence->record.waker = (struct perfpin_waker){};
	if (part == WAIT_ASLEEP && absence->lengths[WAIT_ASLEEP] >= wait_settings.period_ns &&
	    stamp->waker.tid)
		absence->record.waker = stamp->waker;
	return true;
}

/* Stores the drafted wait, and leaves the sample's stacks as they were, for the next. */
__global int store_wait(struct scratch *s)
{
	struct perfpin_health *account;
	__u64 kernel_leaf, user_leaf;
	struct writer *writer;

	if (!s)
		return 0;
	account = array_at(&health, s->sample.bank);
	writer = array_at(&writers, s->sample.bank);
	if (!account || !writer)
		return 0;
	kernel_leaf = s->sample.kernel.frames[0];
	user_leaf = s->sample.user.frames[0];
	account->seen++;
	store_sample(s, writer, account, sampled_task());
	s->sample.kernel.frames[0] = kernel_leaf;
	s->sample.user.frames[0] = user_leaf;
	return 0;
}

/* Zeroes the weights of the waits that the scope or the filter rejects. Returns if any are left. */
__global int filter_absence(struct scratch *s, struct absence *absence)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct perfpin_health *account;
	bool has_any = false;
	int verdict;

	if (!s || !absence || !(account = array_at(&health, s->sample.bank)))
		return false;
	verdict = filter_by_scope(s, task);
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		s->sample.period = absence->weights[part];
		if (!s->sample.period)
			continue;
		if (verdict == VERDICT_SELECTED &&
		    filter_by_fields(&(struct trigger){ .regs = &s->sample.regs }, s, task)) {
			has_any = true;
			continue;
		}
		absence->weights[part] = 0;
		account->seen++;
		if (verdict == VERDICT_UNREADABLE)
			account->dropped.cgroup_unreadable++;
		else
			account->filtered++;
	}
	return has_any;
}

/* The thread had no stamp when it left the CPU, or the hook did not run then. */
__global int drop_absence(__u32 bank)
{
	struct perfpin_health *account = array_at(&health, bank);
	struct scratch *s = array_at(&scratch, bank);

	if (!account || !s || filter_by_scope(s, bpf_get_current_task_btf()) == VERDICT_REJECTED)
		return 0;
	account->seen++;
	account->dropped.reserved[PERFPIN_DROP_UNSTAMPED]++;
	return 0;
}

/* Ends the stamp's absence, and weighs its waits. Returns whether any of them is sampled. */
__global int weigh_absence(struct wait_stamp *stamp, struct absence *absence)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 any = 0;

	if (!stamp || !absence)
		return false;
	/* Some kernels do not report every switch. */
	if (unlikely(absence->task != (__u64)task))
		absence->end_ns = bpf_ktime_get_boot_ns();
	absence->task = 0;
	wait_split(stamp, task, absence->end_ns, absence->lengths);
	stamp->since_ns = 0;
#pragma unroll
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		struct brief_waits *brief =
			&stamp->brief[bounded(part_state(stamp, part), PERFPIN_WAIT_STATES)];

		absence->weights[part] =
			wait_weight(brief, absence->lengths[part], wait_settings.period_ns);
		any |= absence->weights[part];
	}
	return any != 0;
}

/* A tracepoint comes with no registers, and of the kernel's the unwinder needs only the pc. */
static __always_inline void set_scheduler_regs(struct user_regs *regs)
{
	regs->pc = settings.kernel_text + wait_settings.schedule.start;
#ifdef __TARGET_ARCH_arm64
	regs->pstate = PSR_MODE_MASK;
#endif
}

static __always_inline void record_absence(void *ctx, bool is_kprobe, __u32 bank,
					   const struct wait_stamp *stamp, struct absence *absence)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct writer *writer = array_at(&writers, bank);
	struct scratch *s = array_at(&scratch, bank);

	if (!writer || !s)
		return;
	s->sample.bank = bank;
	if (!filter_absence(s, absence))
		return;
	set_scheduler_regs(&s->sample.regs);
	sample_begin(&s->sample, writer, task, bpf_ktime_get_boot_ns());
	unwind_kernel(ctx, &s->sample.regs, s);
	trim_kernel_stack(&s->sample.kernel, is_kprobe);
	unwind_user(&s->sample.regs, s, task);
	unwind_deep_stack(s);
	label_sample(s);
	for (enum wait_part part = 0; part < WAIT_PARTS; part++)
		if (draft_wait(&s->sample, absence, stamp, part))
			store_wait(s);
	notices_after_sample(ctx, s, writer);
}

static __always_inline void end_absence(void *ctx, bool is_kprobe)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u32 bank = this_bank();
	const struct control *commit = array_at(&control, 0);
	struct writer *writer = array_at(&writers, bank);
	struct absence *absence;
	struct wait_stamp *stamp;

	if (!task->pid || !commit || !writer || !takes_sample(commit, &writer->handover[0]))
		return;
	stamp = stamp_of(task);
	if (unlikely(!stamp || stamp->switches != count_switches(task))) {
		/* The kprobe runs with the run queue locked. */
		if (!stamp && !is_kprobe)
			stamp_create(task);
		drop_absence(bank);
		return;
	}
	/* During an upgrade, the other generation may have ended this absence. */
	absence = array_at(&absences, bank);
	if (absence && stamp->since_ns && unlikely(weigh_absence(stamp, absence)))
		record_absence(ctx, is_kprobe, bank, stamp, absence);
}

/* The tracepoint is there from Linux 6.16. It also fires when the scheduler kept the same task. */
SEC("tp_btf/sched_exit_tp")
int perfpin_return(__u64 *arguments)
{
	if ((bool)arguments[0])
		end_absence(arguments, false);
	return 0;
}

/* For finish_task_switch(), the first function that a thread calls when it is back. */
SEC("kprobe")
int perfpin_resume(void *ctx)
{
	end_absence(ctx, true);
	return 0;
}
