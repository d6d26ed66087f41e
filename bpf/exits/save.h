/* SPDX-License-Identifier: MIT */
/*
 * Saves a stack that could not be unwound for lack of a table, with the mappings that its words
 * point into. exits_finish.bpf.c unwinds the copy once `sync` has loaded the tables.
 */
#pragma once

#include "exits/state.h"
#include "store/records.h"
#include "unwind/user.h"

/* The copy begins this far below the stack pointer, where a leaf function may keep registers. */
#define RED_ZONE_SIZE 128

/* This bounds the time for one stack to about a millisecond. */
#define MAX_LOOKUPS 1024

#define LOWEST_CODE  (64 * 1024ULL)
#define HIGHEST_CODE (1ULL << 48)

_Static_assert(sizeof(struct user_regs) <= sizeof(((struct saved_stack *)0)->registers),
	       "a saved stack has no room for the registers");

struct saving {
	struct scratch *scratch;
	struct exit_state *exit;
	struct saved_stack *saved;
};

/* A thread's stack ends with its mapping. The main thread's is followed by the environment. */
static __always_inline __u64 find_stack_end(struct saving *saving, __u64 address)
{
	struct lookup *lookup = &saving->scratch->unwinder.lookup;
	const __u64 main_start = saving->saved->main_stack_start;

	if (main_start - address < MAIN_STACK_SIZE)
		return main_start + 8;
	if (settings.use_find_vma || lookup_checked(lookup, address) == LOOKUP_BUSY)
		return ~0ULL;
	return lookup->last + 1;
}

/* After a stack overflow, the first pages cannot be read. Later, such a page ends the stack. */
static long copy_page(__u32 index, struct saving *saving)
{
	struct saved_stack *saved = saving->saved;
	union exit_page *page =
		stack_page_at(saving->scratch->sample.bank, saved->first_page + index);
	const __u64 address = saved->start + (__u64)index * EXIT_PAGE_SIZE;

	if (!page || address >= saving->exit->stack_end)
		return 1;
	if (read_user(page, EXIT_PAGE_SIZE, address))
		return saved->pages != 0;
	if (!saved->pages)
		saving->exit->stack_end = find_stack_end(saving, address);
	saved->pages = index + 1;
	return 0;
}

/* Returns the index of the new mapping, or -1 if the address is not in code. */
static __always_inline int save_mapping(struct saving *saving, __u64 address)
{
	const struct mapping *found = &saving->scratch->unwinder.walk.mapping;
	struct saved_stack *saved = saving->saved;
	const __u32 index = saved->mapping_count;

	if (index >= SAVED_MAPPINGS || saving->exit->lookups++ >= MAX_LOOKUPS)
		return -1;
	saving->scratch->unwinder.walk.pc = address;
	if (mapping_load(saving->scratch, true) != LOOKUP_FOUND)
		return -1;
	saved->mappings[index].start = found->start;
	saved->mappings[index].size = found->size;
	saved->mappings[index].to_frame = found->to_frame;
	saved->mappings[index].file = saving->scratch->builder.draft.file.id;
	saved->mapping_count = index + 1;
	return (int)index;
}

/* Any word that points into code may be a return address. Those in files go into the hash. */
static __always_inline void consider_word(struct saving *saving, __u64 word)
{
	const struct saved_stack *saved = saving->saved;
	const __u64 address = word & settings.code_mask;
	__u64 *hash = &saving->exit->record.callers_hash, frame;
	int index;

	if (address < LOWEST_CODE || address >= HIGHEST_CODE ||
	    address - saved->start < (__u64)saved->pages * EXIT_PAGE_SIZE)
		return;
	index = find_saved_mapping(saved, address);
	if (index < 0)
		index = save_mapping(saving, address);
	barrier_var(index);
	if (index < 0 || index >= SAVED_MAPPINGS)
		return;
	frame = address + saved->mappings[index].to_frame;
	if (frame >> PERFPIN_FRAME_KIND_SHIFT == PERFPIN_FRAME_FILE)
		*hash = (*hash + frame) * HASH_MULTIPLIER;
}

/* The registers come first, and then the stack from its pointer up. */
static long scan_word(__u32 index, struct saving *saving)
{
	const struct sample *sample = &saving->scratch->sample;
	const struct saved_stack *saved = saving->saved;
	const union exit_page *page;
	__u64 word, at = index;

	barrier_var(at);
	if (at < SAVED_REGISTER_WORDS) {
		word = saved->registers[at];
	} else {
		at += (sample->regs.sp - saved->start) / 8 - SAVED_REGISTER_WORDS;
		page = stack_page_at(sample->bank, saved->first_page + at / EXIT_PAGE_WORDS);
		if (!page || at / EXIT_PAGE_WORDS >= saved->pages ||
		    saved->start + at * 8 >= saving->exit->stack_end)
			return 1;
		word = page->words[bounded(at, EXIT_PAGE_WORDS)];
	}
	consider_word(saving, word);
	return 0;
}

/* Fills the bank's next saved stack, which stays free until keep_saved_stack(). */
__global int save_stack(struct scratch *s, struct exit_state *exit)
{
	struct saving saving = { .scratch = s, .exit = exit };
	struct saved_stack *saved;
	struct writer *writer;
	__u64 room;

	if (!exit_settings.saved_stacks || !s || !exit ||
	    !(writer = array_at(&writers, s->sample.bank)) ||
	    !(saved = saved_stack_at(s->sample.bank, writer->reserved[WRITER_STACKS_HEAD])))
		return false;
	room = exit_settings.stack_pages -
	       writer->reserved[WRITER_PAGES_HEAD] % exit_settings.stack_pages;
	if (room < MAX_STACK_PAGES)
		writer->reserved[WRITER_PAGES_HEAD] += room;

	saving.saved = saved;
	saved->record = 0;
	saved->first_page = writer->reserved[WRITER_PAGES_HEAD];
	saved->start = (s->sample.regs.sp - RED_ZONE_SIZE) & ~(EXIT_PAGE_SIZE - 1ULL);
	saved->main_stack_start = main_stack_start();
	saved->pages = 0;
	saved->depth = has_deep_stack(s) ? s->deep.walked : s->sample.user.depth;
	saved->catalog_serial = 0;
	saved->mapping_count = 0;
	*(struct user_regs *)saved->registers = s->sample.regs;
	exit->stack_end = ~0ULL;
	bpf_loop(MAX_STACK_PAGES, copy_page, &saving, 0);
	bpf_loop(SAVED_REGISTER_WORDS + saved->pages * EXIT_PAGE_WORDS, scan_word, &saving, 0);
	return true;
}

static long list_mapping(__u32 index, struct saving *saving)
{
	const struct saved_mapping *mapping = saving->saved->mappings;
	struct stack *stack = &saving->scratch->sample.user;
	__u64 at = index;

	barrier_var(at);
	if (at >= SAVED_MAPPINGS)
		return 1;
	stack->frames[at] = mapping[at].start + mapping[at].to_frame;
	stack->depth = at + 1;
	return 0;
}

/*
 * Gives the next saved stack to an exit record. The sample's user stack becomes a frame in each
 * mapping, for a count record that tells `sync` which files to read.
 */
__global int keep_saved_stack(struct scratch *s, __u64 record, __u64 process)
{
	struct saving saving = { .scratch = s };
	struct writer *writer;

	if (!exit_settings.saved_stacks || !s || !(writer = array_at(&writers, s->sample.bank)) ||
	    !(saving.saved = saved_stack_at(s->sample.bank, writer->reserved[WRITER_STACKS_HEAD])))
		return 0;
	saving.saved->process = process;
	saving.saved->record = record;
	writer->reserved[WRITER_STACKS_HEAD]++;
	writer->reserved[WRITER_PAGES_HEAD] += saving.saved->pages;
	bpf_loop(saving.saved->mapping_count, list_mapping, &saving, 0);
	return 0;
}
