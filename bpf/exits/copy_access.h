/* SPDX-License-Identifier: MIT */
/* Stands in for core/task.h when the process has gone, and only a saved stack is left of it. */
#pragma once

/* The stack that is being finished. Each process loads an object of its own, and runs it in turn. */
struct {
	__u64 start;
	__u64 size;
	__u64 contents; /* a kernel address */
	__u64 main_stack_start;
} stack_copy;

static __always_inline struct task_struct *sampled_task(void)
{
	return NULL;
}

/* Every field of the task reads as zero. */
#define read_kernel(lvalue)                 \
	({                                  \
		typeof(lvalue) nothing = 0; \
		nothing;                    \
	})

static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	const __u64 offset = address - stack_copy.start;
	const bool is_copied = offset < stack_copy.size && offset + size <= stack_copy.size;

	/* A read from NULL fails and leaves zeros, as one of user memory would. */
	return bpf_probe_read_kernel(to, size,
				     (void *)(is_copied ? stack_copy.contents + offset : 0));
}

static __always_inline __u64 main_stack_start(void)
{
	return stack_copy.main_stack_start;
}
