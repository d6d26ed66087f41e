// SPDX-License-Identifier: MIT
/*
 * Unwinds a saved stack again, with the tables that have been loaded since. `sync` loads this only
 * when there is such a stack, and runs it once for each.
 */
#define TASK_ACCESS  "exits/copy_access.h"
#define LOAD_MAPPING load_saved_mapping

#include "exits/state.h"

int load_saved_mapping(struct scratch *s);

#include "store/records.h"
#include "unwind/deep.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u32 saved_index;   /* among those of the sample's bank */
__u32 runtime_place; /* as in struct perfpin_exit_record */

/* Does what mapping_load() does, from the saved mappings. */
__global int load_saved_mapping(struct scratch *s)
{
	const struct saved_mapping *found;
	const struct saved_stack *saved;
	struct mapping *mapping;
	__u64 index, kind;

	if (!s || !(saved = saved_stack_at(s->sample.bank, saved_index)))
		return LOOKUP_BUSY;
	index = find_saved_mapping(saved, s->unwinder.walk.pc);
	barrier_var(index);
	if (index >= SAVED_MAPPINGS)
		return LOOKUP_NOT_CODE;
	found = &saved->mappings[index];
	mapping = &s->unwinder.walk.mapping;
	*mapping = (struct mapping){ .start = found->start,
				     .size = found->size,
				     .to_frame = found->to_frame,
				     .table = NEEDS_NO_TABLE };
	kind = (found->start + found->to_frame) >> PERFPIN_FRAME_KIND_SHIFT;
	if (kind != PERFPIN_FRAME_ANON)
		table_find(&found->file, &mapping->table);
	if (!runtime_place && table_has_runtime(&mapping->table))
		runtime_place = 1 + next_place(s);
	return LOOKUP_FOUND;
}

static __always_inline void unwind_saved_stack(struct scratch *s, const struct saved_stack *saved)
{
	stack_copy.start = saved->start;
	stack_copy.size = (__u64)saved->pages * EXIT_PAGE_SIZE;
	stack_copy.contents = (__u64)stack_page_at(s->sample.bank, saved->first_page);
	stack_copy.main_stack_start = saved->main_stack_start;
	s->sample.regs = *(const struct user_regs *)saved->registers;
	s->sample.user.depth = 0;
	runtime_place = 0;
	walk_begin(&s->unwinder.walk, &s->sample.regs);
	walk_frames(s);
	unwind_deep_stack(s);
}

/*
 * The frames refer to file records that are a little older than the exit's record. And each exit
 * that lacks a table writes to the pages after the head, whether it keeps them or not.
 */
static __always_inline bool is_retained(const struct writer *writer,
					const struct saved_stack *saved)
{
	return writer->profile_head - saved->record < profile_size() / 2 &&
	       writer->reserved[WRITER_PAGES_HEAD] + MAX_STACK_PAGES - saved->first_page <=
		       exit_settings.stack_pages;
}

/* Points the exit's record to the new stack. Returns false if that cannot be stored. */
static __always_inline bool replace_stack(struct scratch *s, const struct writer *writer,
					  const struct saved_stack *saved)
{
	struct perfpin_block *block;
	__u64 position;

	position = count_sample(s, writer, saved->process);
	block = ring_block(&s->sample, writer, saved->record);
	if (!position || !block)
		return false;
	*block_word(block, saved->record, RECORD_WORD(runtime_place)) = runtime_place;
	/* Paired with the fence in ring_read_record(): the count record is complete. */
	xchg(block_word(block, saved->record, RECORD_WORD(finished)), position);
	return true;
}

/* Returns whether more tables could still help. */
static __always_inline bool finish_stack(struct scratch *s, const struct writer *writer,
					 struct saved_stack *saved)
{
	__u32 depth, end;

	saved->catalog_serial = catalog_serial();
	unwind_saved_stack(s, saved);
	depth = has_deep_stack(s) ? s->deep.walked : s->sample.user.depth;
	end = native_end(s);
	/* Frame pointers in the live process can have led further than the copy reaches. */
	if ((end == PERFPIN_END_COMPLETE || depth > saved->depth) &&
	    replace_stack(s, writer, saved))
		saved->depth = depth;
	return end_lacks_table(end);
}

struct wiping {
	const struct saved_stack *saved;
	__u32 bank;
};

/* A read from NULL fails, and leaves zeros. */
static long wipe_page(__u32 index, struct wiping *wiping)
{
	union exit_page *page = stack_page_at(wiping->bank, wiping->saved->first_page + index);

	if (page)
		bpf_probe_read_kernel(page, sizeof(*page), NULL);
	return 0;
}

static __always_inline void release_stack(const struct scratch *s, const struct writer *writer,
					  struct saved_stack *saved)
{
	struct perfpin_block *block = ring_block(&s->sample, writer, saved->record);

	if (block)
		*block_word(block, saved->record, RECORD_WORD(mappings)) = 0;
	bpf_loop(saved->pages, wipe_page,
		 &(struct wiping){ .saved = saved, .bank = s->sample.bank }, 0);
	__builtin_memset(saved->registers, 0, sizeof(saved->registers));
	saved->record = 0;
}

/* The arguments are a bank and one of its saved stacks. Returns 0, or 1 if the bank is in use. */
SEC("raw_tp")
int perfpin_finish(__u64 *arguments)
{
	const __u32 bank = arguments[0];
	struct writer *writer = array_at(&writers, bank);
	struct scratch *s = array_at(&scratch, 0);
	struct saved_stack *saved;

	saved_index = arguments[1];
	saved = saved_stack_at(bank, saved_index);
	if (!writer || !s || !saved || bank_lock(bank, 1, 0) < 0)
		return 1;
	bank_begin(s, bank, writer);
	if (saved->record && !is_retained(writer, saved))
		saved->record = 0;
	if (saved->record && !finish_stack(s, writer, saved))
		release_stack(s, writer, saved);
	bank_unlock(writer);
	return 0;
}
