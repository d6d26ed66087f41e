/* SPDX-License-Identifier: MIT */
/* Samples user stacks by the bytes of memory that the kernel gives them. */
#pragma once

#include "core/handover.h"
#include "sample/app_labels.h"
#include "sample/filter.h"
#include "store/notices.h"
#include "store/records.h"
#include "store/sampled_pages.h"
#include "unwind/deep.h"

#include <bpf/bpf_tracing.h>

const volatile __u64 period_bytes;

/*
 * Whether the page is for anonymous or shared memory. The page cache asks for the same zones, but
 * says that it will write the page, or that it is only reading ahead and can do without. So can a
 * transparent huge page, which however also keeps off the reserves.
 */
static __always_inline bool is_for_a_process(__u32 flags)
{
	return (flags & (GFP_HIGHMEM | GFP_MOVABLE | GFP_WRITE)) == (GFP_HIGHMEM | GFP_MOVABLE) &&
	       (!(flags & GFP_NOWARN) || flags & GFP_NOMEMALLOC);
}

/* The gaps between samples vary, or they could keep in step with a loop of the workload. */
static __always_inline __u64 weigh_allocation(__s64 *unsampled, __u64 bytes)
{
	if (bytes >= period_bytes)
		return bytes;
	*unsampled += (__s64)bytes;
	if (likely(*unsampled < (__s64)period_bytes))
		return 0;
	*unsampled -= (__s64)(period_bytes / 2 + bpf_get_prandom_u32() % period_bytes);
	return period_bytes;
}

/* If the commit falls between the two generations' runs for one page, only the first takes it. */
static __always_inline bool takes_page(struct writer *writer, __u64 page)
{
	const bool is_taken =
		writer->handover[0] == page && writer->handover[1] != settings.generation;

	writer->handover[0] = page;
	writer->handover[1] = settings.generation;
	return !is_taken;
}

/* The kernel's frames would be the same for nearly every sample, so they are left out. */
static __always_inline void sample_page(void *ctx, struct scratch *s, struct writer *writer,
					struct perfpin_health *account)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct trigger trigger = { .ctx = ctx, .regs = &s->sample.regs };
	const int verdict = filter_by_scope(s, task);

	account->seen++;
	if (verdict == VERDICT_UNREADABLE) {
		account->dropped.cgroup_unreadable++;
		return;
	}
	if (verdict != VERDICT_SELECTED || task->flags & PF_KTHREAD ||
	    !filter_by_fields(&trigger, s, task)) {
		account->filtered++;
		return;
	}
#ifdef __TARGET_ARCH_arm64
	s->sample.regs.pstate = PSR_MODE_MASK;
#endif
	sample_begin(&s->sample, writer, task, bpf_ktime_get_boot_ns());
	unwind_user(trigger.regs, s, task);
	unwind_deep_stack(s);
	label_sample(s);
	store_sample(s, writer, account, task);
	/* No NOTICE_RING: the sooner the agent saves a sample, the less can still be taken back. */
	notices_flush(ctx, &s->cpu, s->sample.time_ns);
}

/* Remembers the page, if the bank's sample at this position has been stored. */
__global int remember_sample(const struct sample *sample, __u64 page, __u64 position)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __u64 slots = settings.layout.sample_slots;
	const struct perfpin_sample *stored;
	struct sampled_page sampled;

	if (!sample)
		return 0;
	stored = array_at(&samples, sample->bank * slots + position % slots);
	if (!stored)
		return 0;
	sampled = (struct sampled_page){ .time_ns = sample->time_ns,
					 .record = stored->record,
					 .sample = position,
					 .leader = (__u64)task->group_leader,
					 .start_ns = task->group_leader->start_time,
					 .bank = sample->bank,
					 .bytes = sample->period };
	return page_remember(page, &sampled);
}

static __always_inline void take_page(void *ctx, struct scratch *s, __u32 bank, __u64 page,
				      __u64 weight)
{
	struct perfpin_health *account = array_at(&health, bank);
	struct writer *writer = array_at(&writers, bank);
	const struct control *commit = array_at(&control, 0);
	__u64 position;

	if (!account || !writer || !commit || settings.generation != committed_generation(commit))
		return;
	/*
	 * The kernel lets no program nest in itself. But where it can preempt one, the program of
	 * the generation before may be in the middle of a sample.
	 */
	if (__sync_lock_test_and_set(&writer->tracer_running, true))
		return;
	position = writer->samples_head;
	s->sample.bank = bank;
	s->sample.period = weight;
	if (takes_page(writer, page))
		sample_page(ctx, s, writer, account);
	if (writer->samples_head != position)
		remember_sample(&s->sample, page, position);
	xchg(&writer->tracer_running, false);
}

/* This is a raw tracepoint, because the page is wanted only as a number. */
SEC("raw_tp/mm_page_alloc")
int BPF_PROG(perfpin_grow, __u64 page, __u32 order, __u32 flags)
{
	struct scratch *s;
	__u64 weight;
	__u32 bank;

	if (!page || !is_for_a_process(flags))
		return 0;
	bank = this_bank();
	s = array_at(&scratch, bank);
	if (!s)
		return 0;
	weight = weigh_allocation((__s64 *)&s->cpu.events[0].accounted,
				  1ULL << (settings.page_shift + order));
	if (unlikely(weight))
		take_page(ctx, s, bank, page, weight);
	return 0;
}

SEC("raw_tp/mm_page_free")
int BPF_PROG(perfpin_shrink, __u64 page)
{
	page_freed(page);
	return 0;
}
