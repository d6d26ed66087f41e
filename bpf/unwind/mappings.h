/* SPDX-License-Identifier: MIT */
/* Turns a user address into a frame, through a cache of the process's mappings. */
#pragma once

#include "store/files.h"
#include "unwind/moved_code.h"
#include "unwind/rules.h"

/* Returns the frame of the first byte of the lookup's mapping, or 0, and finds its table. */
static __always_inline __u64 first_frame(struct scratch *s, struct mapping_cache *cached)
{
	const struct lookup *found = &s->unwinder.lookup;
	__u64 offset = found->page_offset << settings.page_shift;

	/* Code in a shared mapping can be rewritten, so it counts as JIT code even with a file. */
	if (!found->file || found->flags & VM_SHARED) {
		s->unwinder.walk.mapping.table = NEEDS_NO_TABLE;
		if (found->start != (__u64)read_field(sampled_task(), mm, context.vdso))
			return FRAME(PERFPIN_FRAME_ANON) | found->start;
		s->builder.draft.file.id = (struct perfpin_file_id){};
		table_find(&s->builder.draft.file.id, &s->unwinder.walk.mapping.table);
		return FRAME(PERFPIN_FRAME_VDSO);
	}
	if (offset >= MAX_FILE_OFFSET || found->end - found->start > MAX_FILE_OFFSET - offset)
		return 0;
	intern_file(s);
	if (!s->builder.file_position)
		return 0;
	if (s->builder.file_position < cached->oldest_file)
		cached->oldest_file = s->builder.file_position;
	table_find(&s->builder.draft.file.id, &s->unwinder.walk.mapping.table);
	return file_frame(s->builder.file_position, offset);
}

/* Looks up the walk's pc and caches its mapping. Returns an enum lookup_result. */
__global int mapping_load(struct scratch *s)
{
	struct known_process *known;
	struct mapping *mapping;
	__u64 frame;
	int result;

	if (!s || !(known = known_process(&s->sample)))
		return LOOKUP_BUSY;
	if (settings.use_find_vma)
		result = lookup_by_helper(&s->unwinder.lookup, s->unwinder.walk.pc);
	else
		result = lookup_checked(&s->unwinder.lookup, s->unwinder.walk.pc);
	if (result != LOOKUP_FOUND)
		return result;
	if (may_be_moved_code(&s->unwinder.lookup))
		restore_moved_code(s);
	frame = first_frame(s, &known->mappings);
	if (!frame)
		return LOOKUP_BUSY;

	mapping = &s->unwinder.walk.mapping;
	mapping->start = s->unwinder.lookup.start;
	mapping->size = s->unwinder.lookup.end - s->unwinder.lookup.start;
	mapping->to_frame = frame - s->unwinder.lookup.start;
	known->mappings.entries[bounded(known->mappings.count++, CACHED_MAPPINGS)] = *mapping;
	return LOOKUP_FOUND;
}

/* An object that unwinds a process which has gone names a function of its own. */
#ifndef LOAD_MAPPING
#define LOAD_MAPPING mapping_load
#endif

/* Sets the walk's mapping to the one that holds its pc, if that is cached. */
static __always_inline bool mapping_select_cached(struct scratch *s)
{
	const struct known_process *known = known_process(&s->sample);

	for (__u32 i = 0; known && i < CACHED_MAPPINGS && i < known->mappings.count; i++) {
		const struct mapping *mapping = &known->mappings.entries[i];

		if (s->unwinder.walk.pc - mapping->start < mapping->size) {
			s->unwinder.walk.mapping = *mapping;
			return true;
		}
	}
	return false;
}

/* Likewise, but looks up one that is not. Returns an enum lookup_result. */
static __always_inline int mapping_select(struct scratch *s)
{
	return likely(mapping_select_cached(s)) ? LOOKUP_FOUND : LOAD_MAPPING(s);
}

/* Reads the count of changes to an address space. False if there is none, or one is under way. */
static __always_inline bool read_mm_sequence(const struct mm_struct *mm, __u64 *sequence)
{
	const struct mm_struct___6_14 *v6_14 = (const void *)mm;
	const struct mm_struct___6_4 *v6_4 = (const void *)mm;

	if (settings.no_mm_sequence || !rwsem_is_readable() || mm_is_write_locked(mm))
		return false;
	if (bpf_core_field_exists(v6_14->mm_lock_seq.sequence))
		*sequence = v6_14->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(v6_4->mm_lock_seq))
		*sequence = (__u32)v6_4->mm_lock_seq;
	else
		return false;
	return true;
}

/* Keeps the known mappings if they are of this address space, and it has not changed. */
static __always_inline void mappings_revalidate(const struct sample *sample,
						struct mapping_cache *cached,
						const struct task_struct *task)
{
	__u64 start_ns = task->group_leader->start_boottime;
	const struct mm_struct *mm = task->mm;
	__u64 sequence = 0, serial = catalog_serial();
	bool settled = read_mm_sequence(mm, &sequence);

	/* A later process, or a later exec of this one, can get the same mm and sequence. */
	if (settled && cached->reusable && cached->sequence == sequence &&
	    cached->mm == (__u64)mm && cached->process_start_ns == start_ns &&
	    cached->exec_id == task->self_exec_id && cached->oldest_file >= sample->horizon &&
	    cached->catalog_serial == serial)
		return;
	cached->mm = (__u64)mm;
	cached->process_start_ns = start_ns;
	cached->exec_id = task->self_exec_id;
	cached->sequence = sequence;
	cached->catalog_serial = serial;
	cached->oldest_file = ~0ULL;
	cached->count = 0;
	cached->reusable = settled;
}
