/* SPDX-License-Identifier: MIT */
/*
 * Remembers each sampled page, and takes its bytes back if it is freed soon. That tells memory that
 * stays from memory that is merely used. Growth of a process's peak would not: a temporary buffer
 * on top of a leak is always the first to reach a new peak.
 */
#pragma once

#include "controllers.h"
#include "pages.h"
#include "shared/growth.h"
#include "store/ring.h"

/* A key that no page has, while its way is being filled. */
#define CLAIMED_WAY 1

array_map(sampled_pages, struct page_set, 0);

static __always_inline struct page_set *page_set_of(__u64 page)
{
	return array_at(&sampled_pages,
			(page * HASH_MULTIPLIER >> 32) * PAGE_SETS(&settings.layout) >> 32);
}

/* Takes a free way, or else the oldest, whose page then counts for good. */
__global int page_remember(__u64 page, const struct sampled_page *sampled)
{
	struct page_set *set = page_set_of(page);
	__u64 way = 0, oldest_ns = ~0ULL, key;

	if (!set || !sampled)
		return 0;
	for (__u32 i = 0; i < PAGE_SET_WAYS && oldest_ns; i++) {
		const __u64 time_ns = set->keys[i] ? set->pages[i].time_ns : 0;

		if (time_ns < oldest_ns) {
			oldest_ns = time_ns;
			way = i;
		}
	}
	way = bounded(way, PAGE_SET_WAYS);
	key = __sync_lock_test_and_set(&set->keys[way], CLAIMED_WAY);
	if (key == CLAIMED_WAY)
		return 0;
	set->pages[way] = *sampled;
	xchg(&set->keys[way], page);
	return 0;
}

/*
 * What a process had when it died is what explains its death, so that must stay. Its last pages can
 * be freed long after, when its task_struct is free too, or is another task's.
 */
static __always_inline bool owner_has_died(const struct sampled_page *sampled)
{
	const struct task_struct *leader = (void *)sampled->leader;
	const struct task_struct___exit_state *ending = (void *)leader;
	const struct signal_struct *signal = BPF_CORE_READ(leader, signal);
	const struct signal_struct___oom *threads = (void *)signal;

	return !BPF_CORE_READ(threads, live.counter) || BPF_CORE_READ(signal, oom_mm) ||
	       BPF_CORE_READ(ending, exit_state) == EXIT_DEAD ||
	       BPF_CORE_READ(leader, start_time) != sampled->start_ns;
}

/*
 * This can run on any CPU, so it keeps well away from where the bank's writer is. If that adds to
 * the same weight at this instant, the page stays counted.
 */
static __always_inline void take_back(const struct sampled_page *sampled)
{
	const __u64 blocks = settings.layout.profile_blocks, slots = settings.layout.sample_slots;
	const struct writer *writer = array_at(&writers, sampled->bank);
	struct perfpin_sample *sample;
	struct perfpin_block *block;

	if (!writer || writer->profile_head - sampled->record > profile_size() / 2)
		return;
	block = array_at(&profile,
			 sampled->bank * blocks + sampled->record / PERFPIN_BLOCK_SIZE % blocks);
	if (!block)
		return;
	atomic_add(block_word(block, sampled->record,
			      offsetof(struct perfpin_count_record, weight) / 8),
		   -(__u64)sampled->bytes);
	sample = array_at(&samples, sampled->bank * slots + sampled->sample % slots);
	if (sample && writer->samples_head - sampled->sample < slots - slots / 16)
		sample->period = 0;
}

/* Only the first caller gets the page, so both generations of an upgrade may call this. */
__global int page_forget(__u64 page, __u32 way)
{
	struct page_set *set = page_set_of(page);
	struct sampled_page sampled;

	if (!set)
		return 0;
	sampled = set->pages[bounded(way, PAGE_SET_WAYS)];
	if (__sync_val_compare_and_swap(&set->keys[bounded(way, PAGE_SET_WAYS)], page, 0) == page &&
	    bpf_ktime_get_boot_ns() - sampled.time_ns < PERFPIN_GROWTH_HOLD_NS &&
	    !owner_has_died(&sampled))
		take_back(&sampled);
	return 0;
}

static __always_inline void page_freed(__u64 page)
{
	const struct page_set *set = page_set_of(page);

#pragma unroll
	for (__u32 way = 0; way < PAGE_SET_WAYS; way++)
		if (set && unlikely(set->keys[way] == page))
			page_forget(page, way);
}
