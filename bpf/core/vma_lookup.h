/* SPDX-License-Identifier: MIT */
/*
 * Finds the mapping that holds an address of the current process, without a lock.
 *
 * bpf_find_vma() needs mmap_lock, and fails on most samples of a process that maps and unmaps
 * often. So this reads the maple tree while other threads may be changing it, and then checks that
 * what it read belongs together. Every read is a probe read, so a freed node can do no harm.
 */
#pragma once

#include "core/rwsem.h"
#include "core/task.h"

#define MAPLE_NODE_WORDS    32
#define MAPLE_NODE_MASK	    0xffULL
#define MAPLE_PIVOTS	    15
#define MAPLE_ARANGE_PIVOTS 9
#define MAPLE_MAX_HEIGHT    8 /* holds 5^7 * 8 ranges with every node half empty */

struct lookup {
	/* The mapping that was found. */
	__u64 start;
	__u64 end;
	__u64 page_offset;
	__u64 file;  /* struct file *, or 0 */
	__u64 flags; /* VM_* */

	/* The position in the tree: entry covers the addresses [first, last]. */
	__u64 entry;
	__u64 first;
	__u64 last;
	__u64 copy[2 * MAPLE_NODE_WORDS]; /* of a node or a VMA: one helper call for all fields */
};

/* Goes down one level. Returns the type of the node it left, or 0 if that was no live node. */
__global int maple_descend(struct lookup *l, __u64 address)
{
	__u64 node, type, pivots, slot;

	if (!l)
		return 0;
	node = l->entry & ~MAPLE_NODE_MASK;
	type = l->entry >> 3 & 15;
	if (type < maple_leaf_64 || type > maple_arange_64)
		return 0;
	if (bpf_probe_read_kernel(l->copy, MAPLE_NODE_WORDS * 8, (void *)node))
		return 0;
	/* A node is its parent, its pivots, then its slots. A dead one is its own parent. */
	if ((l->copy[0] & ~MAPLE_NODE_MASK) == node)
		return 0;

	pivots = type == maple_arange_64 ? MAPLE_ARANGE_PIVOTS : MAPLE_PIVOTS;
	for (slot = 0; slot < pivots; slot++) {
		__u64 pivot = l->copy[1 + slot];

		if (!pivot && slot)
			break;
		if (address <= pivot) {
			l->last = pivot;
			break;
		}
		l->first = pivot + 1;
	}
	l->entry = l->copy[bounded(1 + pivots + slot, MAPLE_NODE_WORDS)];
	return (int)type;
}

static __always_inline bool maple_find(struct lookup *l, const struct mm_struct *mm, __u64 address)
{
	l->entry = (__u64)read_field(mm, mm_mt.ma_root);
	l->first = 0;
	l->last = ~0ULL;
	for (int level = 0; level < MAPLE_MAX_HEIGHT; level++) {
		int type = maple_descend(l, address);

		if (type <= maple_leaf_64)
			return type == maple_leaf_64;
	}
	return false;
}

static __always_inline const struct vm_area_struct *vma_copy(struct lookup *l)
{
	__u64 size = bpf_core_type_size(struct vm_area_struct);

	if (size > sizeof(l->copy) || bpf_probe_read_kernel(l->copy, size, (void *)l->entry))
		return NULL;
	return (const void *)l->copy;
}

static __always_inline int lookup_take_vma(struct lookup *l, const struct vm_area_struct *vma)
{
	l->start = vma->vm_start;
	l->end = vma->vm_end;
	l->page_offset = vma->vm_pgoff;
	l->file = (__u64)vma->vm_file;
	l->flags = vma->vm_flags;
	return vma->vm_flags & VM_EXEC ? LOOKUP_FOUND : LOOKUP_NOT_CODE;
}

/* A split or merge moves vm_start and vm_pgoff one after the other, holding both these locks. */
static __always_inline bool file_mapping_may_be_moving(const struct mm_struct *mm, __u64 address)
{
	const struct file *file = (void *)address;

	return file && mm_is_write_locked(mm) && file_is_write_locked(file);
}

/* Returns an enum lookup_result. */
__global int lookup_checked(struct lookup *l, __u64 address)
{
	const struct mm_struct *mm = read_field(sampled_task(), mm);
	const struct vm_area_struct *vma;
	int result;

	if (!l || !mm || !rwsem_is_readable() || !maple_find(l, mm, address))
		return LOOKUP_BUSY;
	if (!l->entry)
		return LOOKUP_NOT_CODE;

	vma = vma_copy(l);
	if (!vma || vma->vm_mm != mm || vma->vm_start != l->first || vma->vm_end - 1 != l->last)
		return LOOKUP_BUSY;
	result = lookup_take_vma(l, vma);
	if (result != LOOKUP_FOUND)
		return result;
	if (file_mapping_may_be_moving(mm, l->file))
		return LOOKUP_BUSY;

	/* A change that was over before the locks were looked at shows in a second copy. */
	vma = vma_copy(l);
	if (!vma || vma->vm_start != l->start || vma->vm_pgoff != l->page_offset ||
	    (__u64)vma->vm_file != l->file)
		return LOOKUP_BUSY;
	return LOOKUP_FOUND;
}

struct found_vma {
	struct lookup *lookup;
	int result;
};

static long on_vma_found(struct task_struct *task, struct vm_area_struct *vma,
			 struct found_vma *found)
{
	found->result = lookup_take_vma(found->lookup, vma);
	return 0;
}

/* For kernels on which lookup_checked() fails its self-test. */
static __always_inline int lookup_by_helper(struct lookup *l, __u64 address)
{
	const long no_mapping = -2; /* ENOENT */
	struct found_vma found = { .lookup = l, .result = LOOKUP_BUSY };

	if (bpf_find_vma(sampled_task(), address, on_vma_found, &found, 0) == no_mapping)
		return LOOKUP_NOT_CODE;
	return found.result;
}
