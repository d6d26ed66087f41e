/* SPDX-License-Identifier: MIT */
/* Finds the file that the current process executes, as its mappings have it. */
#pragma once

#include "core/state.h"

#include "files.h"

/* Finds a private mapping of a file, whether it holds code or not. */
static __always_inline bool lookup_private_file(struct lookup *l, __u64 address)
{
	l->file = 0;
	/* bpf_find_vma() works only once in an interrupt, so there is no fallback here. */
	return !settings.use_find_vma && lookup_checked(l, address) != LOOKUP_BUSY && l->file &&
	       !(l->flags & (VM_SHARED | VM_HUGETLB));
}

/* Sets the lookup's file to the executable, and its bounds to those of the executable's code. */
__global int lookup_executable(struct lookup *l)
{
	const struct mm_struct *mm = read_field(sampled_task(), mm);
	const struct mm_struct___segments *segments = (const void *)mm;
	const struct file *file = BPF_CORE_READ(mm, exe_file);

	if (!l)
		return 0;
	/* On overlayfs, mappings have the file of a layer, whose inode is another one. */
	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC ||
	    !lookup_private_file(l, BPF_CORE_READ(segments, start_data)))
		l->file = (__u64)file;
	l->start = BPF_CORE_READ(segments, start_code);
	l->end = BPF_CORE_READ(segments, end_code);
	return 0;
}

static __always_inline bool lookup_is_executable(const struct lookup *l)
{
	const struct mm_struct___segments *mm = (void *)read_field(sampled_task(), mm);

	return l->start < BPF_CORE_READ(mm, end_code) && l->end > BPF_CORE_READ(mm, start_code);
}
