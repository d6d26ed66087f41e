/* SPDX-License-Identifier: MIT */
/*
 * Keeps a bank to one writer while the tracepoint program runs.
 *
 * The kernel normally lets only one perf_event or tracepoint program run on a CPU at a time. From
 * Linux 7.2 the syscalls:* tracepoints are exempt: their programs can be interrupted and preempted.
 * So there the tracepoint program disables interrupts, which only delays a clock's sample. An NMI
 * can still arrive. It finds tracer_running set, and its sample is counted as dropped.
 */
#pragma once

#include "core/handover.h"

/* The loader turns these into calls of the kfuncs. See link_irq_kfuncs(). */
static void (*const local_irq_save)(unsigned long *flags) = (void *)CALL_LOCAL_IRQ_SAVE;
static void (*const local_irq_restore)(unsigned long *flags) = (void *)CALL_LOCAL_IRQ_RESTORE;

/* Whether this program has interrupted the tracepoint program, and so must not write the bank. */
static __always_inline bool is_nested(void)
{
	const volatile struct writer *writer;

	if (!settings.tracer_nests)
		return false;
	writer = array_at(&writers, this_bank());
	return writer && writer->tracer_running;
}

/* The interrupted program may be in the middle of updating the totals, so it adds this to them. */
static __always_inline void drop_nested_sample(__u32 event)
{
	const struct control *commit = array_at(&control, 0);
	struct writer *writer = array_at(&writers, this_bank());
	struct scratch *s = array_at(&scratch, this_bank());

	if (!commit || !writer || !s || settings.generation != committed_generation(commit))
		return;
	atomic_add(&writer->nested_samples, 1);
	s->cpu.events[bounded(event, PERFPIN_MAX_EVENTS)].accounted++;
}

/* Returns false if the bank has a writer already. Otherwise call tracer_leave(). */
static __always_inline bool tracer_enter(void)
{
	struct writer *writer;

	if (!settings.tracer_nests)
		return true;
	writer = array_at(&writers, this_bank());
	return writer && !__sync_lock_test_and_set(&writer->tracer_running, 1);
}

static __always_inline void tracer_leave(void)
{
	struct perfpin_health *account;
	struct writer *writer;

	if (!settings.tracer_nests)
		return;
	account = array_at(&health, this_bank());
	writer = array_at(&writers, this_bank());
	if (!writer)
		return;
	if (unlikely(writer->nested_samples) && account) {
		__u64 nested = __sync_lock_test_and_set(&writer->nested_samples, 0);

		account->seen += nested;
		account->dropped.reserved[PERFPIN_DROP_NESTED] += nested;
	}
	/* Only this CPU looks at the flag, so the compiler's order is enough. */
	barrier();
	*(volatile __u64 *)&writer->tracer_running = 0;
}
