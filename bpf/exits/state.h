/* SPDX-License-Identifier: MIT */
/*
 * The settings and maps of the store of exits, and the locks on its banks.
 *
 * Exits are rare, so the banks belong to no CPU, and their number does not grow with the host. The
 * first half of them is kept for crashes and OOM kills, which other exits then cannot overwrite.
 */
#pragma once

#include "core/common.h"

#include "store/ring.h"

#include "shared/exits.h"

#include <exits.h>

/* About a millisecond, which is longer than nearly any exit keeps a bank. */
#define LOCK_ATTEMPTS (1 << 17)

const volatile struct exit_settings exit_settings;

/* The exit that is being recorded. */
struct exit_state {
	struct perfpin_exit_record record;
	__u64 oom_cgroup; /* struct cgroup *, or 0 */
	__u64 oom_cgroup_id;
	__u64 stack_end; /* the address up to which its stack is saved */
	__u64 lookups;	 /* of the words in that stack */
	__u32 is_saved;
	__u32 executable; /* ref, or 0 */
};

_Static_assert(sizeof(struct exit_state) <= EXIT_STATE_SIZE, "raise EXIT_STATE_SIZE");

array_map(exit_states, struct exit_state, 0); /* by bank */

/* Only the owner can open this: it holds the contents of stacks. */
array_map(pages, union exit_page, BPF_F_MMAPABLE);

static __always_inline struct saved_stack *saved_stack_at(__u32 bank, __u64 position)
{
	return array_at(&pages, FIRST_EXIT_PAGE(exit_settings, bank) +
					position % exit_settings.saved_stacks);
}

static __always_inline union exit_page *stack_page_at(__u32 bank, __u64 position)
{
	return array_at(&pages, FIRST_EXIT_PAGE(exit_settings, bank) + exit_settings.saved_stacks +
					position % exit_settings.stack_pages);
}

/* The lock is in the pinned map, so that it also keeps two generations of programs apart. */
static __always_inline bool bank_try_lock(__u32 bank)
{
	struct writer *writer = array_at(&writers, bank);

	return writer && !*(volatile __u64 *)&writer->tracer_running &&
	       !__sync_lock_test_and_set(&writer->tracer_running, 1);
}

static __always_inline void bank_unlock(struct writer *writer)
{
	xchg(&writer->tracer_running, 0);
}

struct bank_search {
	__u32 first;
	__u32 count;
	__u32 preferred;
	__s32 locked;
};

static long try_next_bank(__u32 attempt, struct bank_search *search)
{
	const __u32 bank = search->first + (search->preferred + attempt) % search->count;

	if (!bank_try_lock(bank))
		return 0;
	search->locked = (__s32)bank;
	return 1;
}

/* Locks one of count banks, and returns its index. Returns -1 rather than wait for long. */
__global int bank_lock(__u32 first, __u32 count, __u32 preferred)
{
	struct bank_search search = {
		.first = first, .count = count, .preferred = preferred, .locked = -1
	};

	bpf_loop(LOCK_ATTEMPTS, try_next_bank, &search, 0);
	return search.locked;
}

/* Readies the locked bank's scratch space for storing records. */
static __always_inline void bank_begin(struct scratch *s, __u32 bank, const struct writer *writer)
{
	s->sample.bank = bank;
	s->sample.process = bank * settings.known_processes;
	s->sample.period = 1;
	s->sample.time_ns = bpf_ktime_get_boot_ns();
	s->sample.horizon = ring_horizon(writer);
	/* Every count record is in window 0, so that a repeat finds it however late it comes. */
	s->cpu.window_end_ns = ~0ULL;
}

/* Returns the index of the saved mapping that holds an address, or -1. */
__global int find_saved_mapping(const struct saved_stack *saved, __u64 address)
{
	for (__u32 i = 0; saved && i < SAVED_MAPPINGS && i < saved->mapping_count; i++)
		if (address - saved->mappings[i].start < saved->mappings[i].size)
			return (int)i;
	return -1;
}

static __always_inline bool end_lacks_table(__u32 end)
{
	return end == PERFPIN_END_WAITING || end == PERFPIN_END_GUESSED;
}

#define RECORD_WORD(field) (offsetof(struct perfpin_exit_record, field) / 8)
