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

/* Overwrites the lookup. Returns whether it then describes the pc's code as a mapping of its file. */
static __always_inline bool map_onto_file(struct lookup *l, __u64 pc, bool is_executable)
{
	const __u64 start = l->start, end = l->end, page_mask = (1ULL << settings.page_shift) - 1;
	const struct synced_file *synced;
	struct perfpin_file_id id = {};
	const struct file *file;
	__u64 load_bias;

	if (is_executable)
		lookup_executable(l);
	else if (!lookup_file_below(l, start))
		return false;
	file = (void *)l->file;
	read_file_id(&id, BPF_CORE_READ(file, f_inode));
	synced = synced_file_find(&id);
	if (!synced || !keep_file_id(&id, l))
		return false;

	load_bias = l->start - (is_executable ? synced->code[0].address : 0);
	for (int i = 0; i < SYNCED_FILE_SEGMENTS; i++) {
		const struct code_segment *code = &synced->code[i];
		const __u64 address = load_bias + code->address;

		if (pc - address >= code->size)
			continue;
		l->start = start > (address & ~page_mask) ? start : address & ~page_mask;
		l->end = MIN(end, address + code->size);
		l->page_offset = (code->offset + l->start - address) >> settings.page_shift;
		l->flags = VM_EXEC;
		return true;
	}
	return false;
}

static __always_inline bool may_be_moved_code(const struct lookup *l)
{
	if (l->file)
		return l->flags & (VM_SHARED | VM_HUGETLB);
	return l->start != (__u64)bpf_get_current_task_btf()->mm->context.vdso;
}

/* If the lookup's mapping holds a file's code at pc, this makes it look like one of that file. */
__global int restore_moved_code(struct lookup *l, __u64 pc)
{
	const struct mm_struct___segments *mm = (void *)bpf_get_current_task_btf()->mm;
	__u64 start, end, page_offset, file, flags;
	bool is_executable;

	if (!l || !mm)
		return 0;
	is_executable = pc >= mm->start_code && pc < mm->end_code;
	/* A JIT's code is writable or shared, so it is spared the search for a library. */
	if (!is_executable && l->flags & (VM_WRITE | VM_SHARED))
		return 0;

	start = l->start;
	end = l->end;
	page_offset = l->page_offset;
	file = l->file;
	flags = l->flags;
	if (map_onto_file(l, pc, is_executable))
		return 0;
	l->start = start;
	l->end = end;
	l->page_offset = page_offset;
	l->file = file;
	l->flags = flags;
	return 0;
}
