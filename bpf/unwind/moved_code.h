/* SPDX-License-Identifier: MIT */
/*
 * Finds the file of code that a process has copied onto anonymous or huge pages at the same
 * addresses, as databases and PHP do to save TLB misses.
 *
 * The file's segments come from `sync`. Its program headers cannot be read from the process: a
 * forked worker has not paged them in.
 */
#pragma once

#include "store/synced_files.h"

/* Before a library's moved code lie its headers, and at most the start of the code. */
#define MAX_MAPPINGS_BELOW_COPY 2

static __always_inline bool may_be_moved_code(const struct lookup *code)
{
	if (code->file)
		return code->flags & (VM_SHARED | VM_HUGETLB);
	return code->start != (__u64)read_field(sampled_task(), mm, context.vdso);
}

/* Finds the mapping of the start of the file that is mapped just below an address. */
static __always_inline bool lookup_file_below(struct lookup *l, __u64 address)
{
	for (int i = 0; i < MAX_MAPPINGS_BELOW_COPY; i++) {
		if (!lookup_private_file(l, address - 1))
			return false;
		if (!l->page_offset)
			return true;
		address = l->start;
	}
	return false;
}

/* If one of the file's segments holds the walk's pc, this makes that the unwinder's mapping. */
__global int map_onto_file(struct unwinder *unwinder, const struct perfpin_file_id *id,
			   const struct lookup *file, int is_executable)
{
	const __u64 page_mask = (1ULL << settings.page_shift) - 1;
	const struct synced_file *synced;
	struct lookup *code;
	__u64 load_bias;

	if (!unwinder || !id || !file || !(synced = synced_file_find(id)))
		return 0;
	code = &unwinder->lookup;
	load_bias = file->start - (is_executable ? synced->code[0].address : 0);
	for (int i = 0; i < SYNCED_FILE_SEGMENTS; i++) {
		const struct code_segment *segment = &synced->code[i];
		const __u64 address = load_bias + segment->address;

		if (unwinder->walk.pc - address >= segment->size)
			continue;
		if (code->start < address)
			code->start = address & ~page_mask;
		code->end = MIN(code->end, address + segment->size);
		code->page_offset =
			(segment->offset + code->start - address) >> settings.page_shift;
		code->file = file->file;
		code->flags = VM_EXEC;
		break;
	}
	return 0;
}

/* If the unwinder's mapping holds a file's code, this makes it look like a mapping of that file. */
__global int restore_moved_code(struct scratch *s)
{
	const struct mm_struct___segments *mm = (void *)read_field(sampled_task(), mm);
	struct perfpin_file_id *id;
	const struct file *file;
	struct lookup *found;
	bool is_executable;

	if (!s || !mm)
		return 0;
	/* Both are unused until the file is interned, and the BPF stack has no room for them. */
	found = &s->elf.lookup;
	id = &s->builder.draft.file.id;

	is_executable = s->unwinder.walk.pc >= read_field(mm, start_code) &&
			s->unwinder.walk.pc < read_field(mm, end_code);
	if (is_executable)
		lookup_executable(found);
	/* A JIT's code is writable or shared, so it is spared the search for a library. */
	else if (s->unwinder.lookup.flags & (VM_WRITE | VM_SHARED) ||
		 !lookup_file_below(found, s->unwinder.lookup.start))
		return 0;
	file = (void *)found->file;
	read_file_id(id, BPF_CORE_READ(file, f_inode));
	if (keep_file_id(id, found))
		map_onto_file(&s->unwinder, id, found, is_executable);
	return 0;
}
