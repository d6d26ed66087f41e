/* SPDX-License-Identifier: MIT */
/* File records, and the frames that refer to them. */
#pragma once

#include "core/file_id.h"
#include "core/paths.h"
#include "store/build_id.h"
#include "store/synced_files.h"

#define FILE_KEY_WORDS (offsetof(struct perfpin_file_record, path) / 8)

#define FRAME(kind)   ((__u64)(kind) << PERFPIN_FRAME_KIND_SHIFT)
#define FILE_REF_MASK ((1ULL << PERFPIN_FRAME_REF_BITS) - 1)

/* Changes a record's hash, so that one written without the ELF header is replaced when it can be. */
#define HEADER_WAS_READ HASH_MULTIPLIER

static __always_inline bool find_file(struct scratch *s, const struct writer *writer, __u64 hash)
{
	s->builder.file_position =
		ring_find(&s->sample, writer, s->builder.draft.words, FILE_KEY_WORDS, hash);
	return s->builder.file_position != 0;
}

/*
 * Finds or stores the record of the lookup's file. Leaves the file's id in the builder's draft, and
 * the record's position, or 0, in file_position. Returns whether there is nothing more to learn of
 * the file while it is unchanged: `sync` has indexed it, and the record has its ELF header.
 */
__global int intern_file(struct scratch *s)
{
	const struct inode *inode;
	const struct mount *mount;
	const struct file *file;
	const struct path *path;
	struct writer *writer;
	bool is_synced, has_header;
	__u64 hash;

	if (!s)
		return false;
	file = (void *)s->unwinder.lookup.file;
	inode = BPF_CORE_READ(file, f_inode);
	path = user_path(file);
	mount = mount_of_path(path);
	writer = array_at(&writers, s->sample.bank);
	s->builder.file_position = 0;
	if (!writer || !inode)
		return false;
	/* The key includes the mount, because each container has its own path to the file. */
	s->builder.draft.words[0] =
		record_header(PERFPIN_RECORD_FILE, 0, (__u32)BPF_CORE_READ(mount, mnt_id));
	read_file_id(&s->builder.draft.file.id, inode);
	is_synced = keep_file_id(&s->builder.draft.file.id, &s->unwinder.lookup);

	hash = key_hash(s->builder.draft.words, FILE_KEY_WORDS);
	if (find_file(s, writer, hash ^ HEADER_WAS_READ))
		return is_synced;
	has_header = read_elf_info(s, &s->unwinder.lookup);
	if (has_header)
		hash ^= HEADER_WAS_READ;
	else if (find_file(s, writer, hash))
		return false;
	s->cpu.notices |= NOTICE_BINARY;
	path_of_file(s, path);
	path_to_draft(&s->builder, FILE_KEY_WORDS);
	if (has_header)
		elf_info_to_draft(s);
	s->builder.file_position = ring_store(&s->sample, writer, &s->builder.draft, hash);
	return is_synced && has_header;
}

static __always_inline __u64 file_frame(__u64 position, __u64 offset)
{
	return FRAME(PERFPIN_FRAME_FILE) |
	       (ring_ref(position) & FILE_REF_MASK) << PERFPIN_FRAME_REF_SHIFT | offset;
}
