/* SPDX-License-Identifier: MIT */
/*
 * Records a thread's waits when it is back on the CPU, where its memory can be read. The hook runs
 * inside the scheduler, with preemption off, so each bank has one writer.
 */
#pragma once

#include "core/handover.h"
#include "hooks/wait_stamps.h"
#include "sample/brief_waits.h"
#include "sample/filter.h"
#include "store/notices.h"
#include "store/records.h"
#include "unwind/deep.h"

/* The frames of BPF and of the tracepoint are among this many innermost ones. */
#define MAX_HOOK_FRAMES 8

const volatile struct wait_settings wait_settings;

/* One absence from the CPU, by enum wait_part. */
struct absence {
	__u64 lengths[WAIT_PARTS];
	__u64 weights[WAIT_PARTS]; /* 0 for a wait that is not to be stored */
	__u64 end_ns;
};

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
static __always_inline void draft_wait_times(struct wait_draft *draft, const struct sample *sample,
					     __u64 end_ns)
{
	const __u64 window_ns = settings.window_ns;
	const __u64 begin_ns = end_ns - MIN(sample->period, end_ns);
	const __u64 first = begin_ns / window_ns, last = (end_ns - 1) / window_ns;

	draft->record.first_window = first;
	draft->record.last_window = last;
	draft->record.first_ns = first == last ? 0 : (first + 1) * window_ns - begin_ns;
	draft->record.last_ns = first == last ? 0 : end_ns - last * window_ns;
	draft->delay_us = MIN((sample->time_ns - end_ns) / 1000, ~0U);
}

/* Stores the unwound sample as a wait that ended at end_ns, and leaves its stacks as they were. */
__global int store_wait(struct scratch *s, __u64 end_ns)
{
	struct perfpin_health *account;
	__u64 kernel_leaf, user_leaf;
	struct wait_draft *draft;
	struct writer *writer;

	if (!s)
		return 0;
	account = array_at(&health, s->sample.bank);
	writer = array_at(&writers, s->sample.bank);
	draft = array_at(&wait_drafts, s->sample.bank);
	if (!account || !writer || !draft)
		return 0;
	draft_wait_times(draft, &s->sample, end_ns);
	kernel_leaf = s->sample.kernel.frames[0];
	user_leaf = s->sample.user.frames[0];
	account->seen++;
	store_sample(s, writer, account, sampled_task());
	s->sample.kernel.frames[0] = kernel_leaf;
	s->sample.user.frames[0] = user_leaf;
	return 0;
}

static __always_inline void store_absence(struct scratch *s, const struct wait_stamp *stamp,
					  const struct absence *absence)
{
	struct wait_draft *draft = array_at(&wait_drafts, s->sample.bank);
	__u64 end_ns = absence->end_ns;

	if (!draft)
		return;
	end_ns -= absence->lengths[WAIT_THROTTLED] + absence->lengths[WAIT_RUNNABLE];
#pragma unroll
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		if (part != WAIT_ASLEEP)
			end_ns += absence->lengths[part];
		if (!absence->weights[part])
			continue;
		s->sample.period = absence->weights[part];
		draft->record.state = part_state(stamp, part);
		draft->record.waker = (struct perfpin_waker){};
		if (part == WAIT_ASLEEP && absence->lengths[part] >= wait_settings.period_ns &&
		    stamp->waker.tid)
			draft->record.waker = stamp->waker;
		store_wait(s, end_ns);
	}
}

static __always_inline void count_unstored(struct perfpin_health *account, int verdict)
{
	account->seen++;
	if (verdict == VERDICT_UNREADABLE)
		account->dropped.cgroup_unreadable++;
	else
		account->filtered++;
}

/* Zeroes the weights of the waits that the scope or the filter rejects. Returns if any are left. */
static __always_inline bool filter_absence(const struct trigger *trigger, struct scratch *s,
					   struct perfpin_health *account, struct absence *absence)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const int verdict = filter_by_scope(s, task);
	bool has_any = false;

#pragma unroll
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		s->sample.period = absence->weights[part];
		if (!s->sample.period)
			continue;
		if (verdict == VERDICT_SELECTED && filter_by_fields(trigger, s, task)) {
			has_any = true;
			continue;
		}
		count_unstored(account, verdict);
		absence->weights[part] = 0;
	}
	return has_any;
}

/* Returns whether any of the waits is sampled. */
static __always_inline bool weigh_absence(struct wait_stamp *stamp, struct absence *absence)
{
	__u64 any = 0;

#pragma unroll
	for (enum wait_part part = 0; part < WAIT_PARTS; part++) {
		struct brief_waits *brief =
			&stamp->brief[bounded(part_state(stamp, part), PERFPIN_WAIT_STATES)];

		absence->weights[part] =
			wait_weight(brief, absence->lengths[part], wait_settings.period_ns);
		any |= absence->weights[part];
	}
	return any;
}

/* A tracepoint comes with no registers, and of the kernel's the unwinder needs only the pc. */
static __always_inline const struct user_regs *scheduler_regs(struct sample *sample)
{
	sample->regs.pc = settings.kernel_text + wait_settings.schedule.start;
#ifdef __TARGET_ARCH_arm64
	sample->regs.pstate = PSR_MODE_MASK;
#endif
	return &sample->regs;
}

static __always_inline void record_absence(void *ctx, bool is_kprobe, struct wait_stamp *stamp,
					   struct absence *absence)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u32 bank = this_bank();
	struct perfpin_health *account = array_at(&health, bank);
	struct writer *writer = array_at(&writers, bank);
	struct scratch *s = array_at(&scratch, bank);
	struct trigger trigger = { .ctx = ctx };

	if (!account || !writer || !s)
		return;
	s->sample.bank = bank;
	trigger.regs = scheduler_regs(&s->sample);
	if (!filter_absence(&trigger, s, account, absence))
		return;
	sample_begin(&s->sample, writer, task, absence->end_ns);
	unwind_kernel(ctx, trigger.regs, s);
	trim_kernel_stack(&s->sample.kernel, is_kprobe);
	unwind_user(trigger.regs, s, task);
	unwind_deep_stack(s);
	store_absence(s, stamp, absence);
	notices_after_sample(ctx, s, writer);
}

/* The thread had no stamp when it left the CPU, or the hook did not run then. */
static __always_inline void drop_absence(const struct task_struct *task)
{
	struct perfpin_health *account = array_at(&health, this_bank());
	struct scratch *s = array_at(&scratch, this_bank());

	if (!account || !s || filter_by_scope(s, task) == VERDICT_REJECTED)
		return;
	account->seen++;
	account->dropped.reserved[PERFPIN_DROP_UNSTAMPED]++;
}

static __always_inline void end_absence(void *ctx, bool is_kprobe)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct control *commit = array_at(&control, 0);
	struct writer *writer = array_at(&writers, this_bank());
	struct wait_stamp *stamp;
	struct absence absence;

	if (!task->pid || !commit || !writer || !takes_sample(commit, &writer->handover[0]))
		return;
	stamp = stamp_of(task);
	if (unlikely(!stamp || stamp->switches != count_switches(task))) {
		/* The kprobe runs with the run queue locked. */
		if (!stamp && !is_kprobe)
			stamp_create(task);
		drop_absence(task);
		return;
	}
	/* During an upgrade, the other generation may have taken this absence. */
	if (!stamp->since_ns)
		return;
	absence.end_ns = bpf_ktime_get_boot_ns();
	wait_split(stamp, task, absence.end_ns, absence.lengths);
	stamp->since_ns = 0;
	if (unlikely(weigh_absence(stamp, &absence)))
		record_absence(ctx, is_kprobe, stamp, &absence);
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
