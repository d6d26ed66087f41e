/* SPDX-License-Identifier: MIT */
/* From a user address to a frame: the mapping cache, and file records. */
#pragma once

#include "paths.h"

#define FILE_KEY_WORDS (offsetof(struct perfpin_file_record, path) / 8)

#define FRAME(kind)	((__u64)(kind) << PERFPIN_FRAME_KIND_SHIFT)
#define MAX_FILE_OFFSET (1ULL << PERFPIN_FRAME_REF_SHIFT)
#define FILE_REF_MASK	((1ULL << PERFPIN_FRAME_REF_BITS) - 1)

static __always_inline __s64 read_timespec(const struct timespec64 *address)
{
	__s64 time[2] = {};

	bpf_probe_read_kernel(time, sizeof(time), address);
	return time[0] * NSEC_PER_SEC + time[1];
}

static __always_inline void read_file_times(struct perfpin_file_id *id, const struct inode *inode)
{
	const struct inode___6_11 *v6_11 = (const void *)inode;
	const struct inode___6_7 *v6_7 = (const void *)inode;
	const struct inode___6_6 *v6_6 = (const void *)inode;

	if (bpf_core_field_exists(v6_11->i_mtime_sec)) {
		id->mtime_ns = BPF_CORE_READ(v6_11, i_mtime_sec) * NSEC_PER_SEC +
			       BPF_CORE_READ(v6_11, i_mtime_nsec);
		id->ctime_ns = BPF_CORE_READ(v6_11, i_ctime_sec) * NSEC_PER_SEC +
			       (BPF_CORE_READ(v6_11, i_ctime_nsec) & ~I_CTIME_QUERIED);
		return;
	}
	if (bpf_core_field_exists(v6_7->__i_mtime))
		id->mtime_ns = read_timespec(&v6_7->__i_mtime);
	else
		id->mtime_ns = read_timespec(&inode->i_mtime);
	if (bpf_core_field_exists(v6_6->__i_ctime))
		id->ctime_ns = read_timespec(&v6_6->__i_ctime);
	else
		id->ctime_ns = read_timespec(&inode->i_ctime);
}

static __always_inline __u64 intern_file(struct scratch *s, const struct file *file)
{
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	const struct mount *mount = mount_of_file(file);
	struct writer *writer = array_at(&writers, s->bank);
	struct perfpin_file_id *id = &s->draft.file.id;
	__u64 hash, position;

	if (!writer || !inode)
		return 0;
	/* With the mount, or one sandbox's private path would stand for every user of the file. */
	s->draft.words[0] =
		record_header(PERFPIN_RECORD_FILE, 0, (__u32)BPF_CORE_READ(mount, mnt_id));
	id->inode = BPF_CORE_READ(inode, i_ino);
	id->size = BPF_CORE_READ(inode, i_size);
	id->device = BPF_CORE_READ(inode, i_sb, s_dev);
	id->generation = BPF_CORE_READ(inode, i_generation);
	read_file_times(id, inode);

	hash = key_hash(s->draft.words, FILE_KEY_WORDS);
	position = ring_find(s, writer, s->draft.words, FILE_KEY_WORDS, hash);
	if (position)
		return position;
	s->notices |= NOTICE_BINARY;
	path_of_file(s, file);
	path_to_draft(s, FILE_KEY_WORDS);
	return ring_store(s, writer, &s->draft, hash);
}

/* Returns the frame of the first byte of the mapping in s->lookup, or 0. */
static __always_inline __u64 first_frame(struct scratch *s)
{
	const struct lookup *found = &s->lookup;
	__u64 offset = found->page_offset << settings.page_shift;
	__u64 position;

	if (!found->file) {
		if (found->start == (__u64)bpf_get_current_task_btf()->mm->context.vdso)
			return FRAME(PERFPIN_FRAME_VDSO);
		return FRAME(PERFPIN_FRAME_ANON) | found->start;
	}
	if (offset >= MAX_FILE_OFFSET || found->end - found->start > MAX_FILE_OFFSET - offset)
		return 0;
	position = intern_file(s, (void *)found->file);
	if (!position)
		return 0;
	if (position < s->mappings.oldest_file)
		s->mappings.oldest_file = position;
	return FRAME(PERFPIN_FRAME_FILE) |
	       (ring_ref(position) & FILE_REF_MASK) << PERFPIN_FRAME_REF_SHIFT | offset;
}

/* Looks up s->walk.pc and caches its mapping. Returns an enum lookup_result. */
__global int mapping_load(struct scratch *s)
{
	struct mapping *mapping;
	__u64 frame;
	int result;

	if (!s)
		return LOOKUP_BUSY;
	if (settings.use_find_vma)
		result = lookup_by_helper(&s->lookup, s->walk.pc);
	else
		result = lookup_checked(&s->lookup, s->walk.pc);
	if (result != LOOKUP_FOUND)
		return result;
	frame = first_frame(s);
	if (!frame)
		return LOOKUP_BUSY;

	mapping = &s->walk.mapping;
	mapping->start = s->lookup.start;
	mapping->size = s->lookup.end - s->lookup.start;
	mapping->to_frame = frame - s->lookup.start;
	s->mappings.entries[bounded(s->mappings.count++, CACHED_MAPPINGS)] = *mapping;
	return LOOKUP_FOUND;
}

/* Makes s->walk.mapping the one that holds s->walk.pc. Returns an enum lookup_result. */
static __always_inline int mapping_select(struct scratch *s)
{
	for (__u32 i = 0; i < CACHED_MAPPINGS && i < s->mappings.count; i++) {
		const struct mapping *mapping = &s->mappings.entries[i];

		if (s->walk.pc - mapping->start < mapping->size) {
			s->walk.mapping = *mapping;
			return LOOKUP_FOUND;
		}
	}
	return mapping_load(s);
}

/* Reads the count of changes to an address space. False if there is none, or one is under way. */
static __always_inline bool read_mm_sequence(const struct mm_struct *mm, __u64 *sequence)
{
	const struct mm_struct___6_14 *v6_14 = (const void *)mm;
	const struct mm_struct___6_4 *v6_4 = (const void *)mm;

	if (!rwsem_is_readable() || mm_is_write_locked(mm))
		return false;
	if (bpf_core_field_exists(v6_14->mm_lock_seq.sequence))
		*sequence = v6_14->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(v6_4->mm_lock_seq))
		*sequence = (__u32)v6_4->mm_lock_seq;
	else
		return false;
	return true;
}

/* Keeps the last sample's mappings if they are of this address space, and it has not changed. */
static __always_inline void mappings_revalidate(struct scratch *s, const struct task_struct *task)
{
	struct mapping_cache *cached = &s->mappings;
	__u64 start_ns = task->group_leader->start_boottime;
	const struct mm_struct *mm = task->mm;
	__u64 sequence = 0;
	bool settled = read_mm_sequence(mm, &sequence);

	/* A later process, or a later exec of this one, can get the same mm and sequence. */
	if (settled && cached->reusable && cached->sequence == sequence &&
	    cached->mm == (__u64)mm && cached->process_start_ns == start_ns &&
	    cached->exec_id == task->self_exec_id && cached->oldest_file >= s->horizon)
		return;
	cached->mm = (__u64)mm;
	cached->process_start_ns = start_ns;
	cached->exec_id = task->self_exec_id;
	cached->sequence = sequence;
	cached->oldest_file = ~0ULL;
	cached->count = 0;
	cached->reusable = settled;
}
