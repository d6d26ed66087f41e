/* SPDX-License-Identifier: MIT */
/* Tells whether a writer holds an rw_semaphore, which PREEMPT_RT implements differently. */
#pragma once

#include "core/task.h"
#include "rt.h"

static __always_inline bool rwsem_is_rt(void)
{
	return bpf_core_field_exists(struct rw_semaphore___rt, rwbase.readers.counter);
}

static __always_inline bool rwsem_is_readable(void)
{
	return bpf_core_field_exists(struct rw_semaphore, count) || rwsem_is_rt();
}

/* mm must be that of sampled_task(). */
static __always_inline bool mm_is_write_locked(const struct mm_struct *mm)
{
	const struct rw_semaphore___rt *rt = (const void *)&mm->mmap_lock;

	if (rwsem_is_rt())
		return read_kernel(*(const volatile int *)&rt->rwbase.readers.counter) ==
		       RWBASE_WRITER_BIAS;
	return read_kernel(*(const volatile __s64 *)&mm->mmap_lock.count.counter) &
	       RWSEM_WRITER_LOCKED;
}

/* Whether a writer holds the lock on the tree of this file's mappings. */
static __always_inline bool file_is_write_locked(const struct file *file)
{
	const struct address_space *mapping = BPF_CORE_READ(file, f_mapping);
	const struct rw_semaphore___rt *rt = (const void *)&mapping->i_mmap_rwsem;

	if (rwsem_is_rt())
		return BPF_CORE_READ(rt, rwbase.readers.counter) == RWBASE_WRITER_BIAS;
	return BPF_CORE_READ(mapping, i_mmap_rwsem.count.counter) & RWSEM_WRITER_LOCKED;
}
