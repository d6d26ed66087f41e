/* SPDX-License-Identifier: MIT */
/* Turns a user address into a frame, through a cache of the process's mappings. */
#pragma once

#include "store/files.h"
#include "unwind/moved_code.h"
#include "unwind/rules.h"

/* Code in a shared mapping can be rewritten, so it counts as JIT code even with a file. */
static __always_inline bool is_file_code(const struct lookup *found)
{
	return found->file && !(found->flags & VM_SHARED);
}

/* Returns the frame of the first byte of a mapping without a file, and finds its table. */
static __always_inline __u64 first_anonymous_frame(struct scratch *s)
{
	const struct lookup *found = &s->unwinder.lookup;

	s->unwinder.walk.mapping.table = NEEDS_NO_TABLE;
	if (found->start != (__u64)read_field(sampled_task(), mm, context.vdso))
		return FRAME(PERFPIN_FRAME_ANON) | found->start;
	s->builder.draft.file.id = (struct perfpin_file_id){};
	table_find(&s->builder.draft.file.id, &s->unwinder.walk.mapping.table);
	return FRAME(PERFPIN_FRAME_VDSO);
}

/* Likewise for the file that has just been interned, but returns 0 if the mapping has no frames. */
static __always_inline __u64 first_file_frame(struct scratch *s, struct mapping_cache *cached)
{
	const struct lookup *found = &s->unwinder.lookup;
	const __u64 offset = found->page_offset << settings.page_shift;

	if (!s->builder.file_position || offset >= MAX_FILE_OFFSET ||
	    found->end - found->start > MAX_FILE_OFFSET - offset)
		return 0;
	if (s->builder.file_position < cached->oldest_file)
		cached->oldest_file = s->builder.file_position;
	table_find(&s->builder.draft.file.id, &s->unwinder.walk.mapping.table);
	return file_frame(s->builder.file_position, offset);
}

/*
 * Hashes which part of which file is mapped. The addresses of the VMA and the file would not do:
 * after dlclose() and dlopen(), another library often has the same ones. It is never 0.
 */
__global __u32 file_mapping_hash(const struct lookup *found)
{
	const struct file *file;
	struct perfpin_file_id id;
	__u64 hash;

	if (!found)
		return 1;
	file = (void *)found->file;
	read_file_id(&id, BPF_CORE_READ(file, f_inode));
	hash = hash_add(hash_add(0, found->end), found->page_offset);
#pragma unroll
	for (__u32 i = 0; i < sizeof(id) / 8; i++)
		hash = hash_add(hash, ((const __u64 *)&id)[i]);
	return hash >> 32 | 1;
}

/* Returns the index of the entry that starts at this address, or -1. */
__global int mapping_entry_at(const struct mapping_cache *cached, __u64 start)
{
	for (__u32 i = 0; cached && i < CACHED_MAPPINGS && i < cached->count; i++)
		if (cached->entries[i].start == start)
			return (int)i;
	return -1;
}

/*
 * Looks up the walk's pc and caches its mapping. Returns an enum lookup_result. A mapping that is
 * as it was keeps its record and its table. With needs_id they are found again, which leaves the
 * file's id in the builder's draft.
 */
__global int mapping_load(struct scratch *s, bool needs_id)
{
	struct known_process *known;
	struct mapping_cache *cached;
	const struct lookup *found;
	struct mapping *mapping;
	int result, index;
	__u32 hash = 0;
	__u64 frame;

	if (!s || !(known = known_process(&s->sample)))
		return LOOKUP_BUSY;
	if (settings.use_find_vma)
		result = lookup_by_helper(&s->unwinder.lookup, s->unwinder.walk.pc);
	else
		result = lookup_checked(&s->unwinder.lookup, s->unwinder.walk.pc);
	if (result != LOOKUP_FOUND)
		return result;
	found = &s->unwinder.lookup;
	if (may_be_moved_code(found))
		restore_moved_code(s);

	cached = &known->mappings;
	mapping = &s->unwinder.walk.mapping;
	index = mapping_entry_at(cached, found->start);
	if (is_file_code(found)) {
		hash = file_mapping_hash(found);
		if (index >= 0 && cached->hashes[bounded(index, CACHED_MAPPINGS)] == hash &&
		    !needs_id) {
			cached->entries[bounded(index, CACHED_MAPPINGS)].size =
				found->end - found->start;
			*mapping = cached->entries[bounded(index, CACHED_MAPPINGS)];
			return LOOKUP_FOUND;
		}
		if (!intern_file(s))
			hash = 0;
		frame = first_file_frame(s, cached);
	} else {
		frame = first_anonymous_frame(s);
	}
	if (!frame)
		return LOOKUP_BUSY;

	mapping->start = found->start;
	mapping->size = found->end - found->start;
	mapping->to_frame = frame - found->start;
	if (index < 0)
		index = (int)(cached->count++ % CACHED_MAPPINGS);
	cached->entries[bounded(index, CACHED_MAPPINGS)] = *mapping;
	cached->hashes[bounded(index, CACHED_MAPPINGS)] = hash;
	return LOOKUP_FOUND;
}

/* An object that unwinds a process which has gone names a function of its own. */
#ifndef LOAD_MAPPING
#define LOAD_MAPPING(s) mapping_load(s, false)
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
	if (cached->mm != (__u64)mm || cached->process_start_ns != start_ns ||
	    cached->exec_id != task->self_exec_id || cached->oldest_file < sample->horizon ||
	    cached->catalog_serial != serial) {
		cached->mm = (__u64)mm;
		cached->process_start_ns = start_ns;
		cached->exec_id = task->self_exec_id;
		cached->catalog_serial = serial;
		cached->oldest_file = ~0ULL;
		cached->count = 0;
	} else if (settled && cached->reusable && cached->sequence == sequence) {
		return;
	}
#pragma unroll
	for (__u32 i = 0; i < CACHED_MAPPINGS; i++)
		cached->entries[i].size = 0;
	cached->sequence = sequence;
	cached->reusable = settled;
}
