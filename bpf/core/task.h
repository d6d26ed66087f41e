/* SPDX-License-Identifier: MIT */
/*
 * The task whose stack is being taken, and its memory. The unwinders reach both only through here,
 * so that the task iterator can run them on a task that is not the current one.
 *
 * There sampled_task() is only an address, so load every field behind it with read_field(). And
 * read_user() can fail on memory that is readable, after which the stack is taken again: a cache
 * must not remember a failed read.
 */
#pragma once

#include "core/common.h"

/* An object that unwinds something other than the current task names a header with these four. */
#ifdef TASK_ACCESS
#include TASK_ACCESS
#define USER_READS_CAN_MISS true
#else
#define USER_READS_CAN_MISS false

static __always_inline struct task_struct *sampled_task(void)
{
	return bpf_get_current_task_btf();
}

/* Loads a number or a pointer from an object that sampled_task() leads to. */
#define read_kernel(lvalue) (lvalue)

/* Reads at most 4096 bytes. Returns 0, or an error after which all of *to is zeros. */
static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline __u64 main_stack_start(void)
{
	return sampled_task()->mm->start_stack;
}

#endif

/* Whether a read has failed that will work next time, so that this stack is not worth storing. */
#ifndef stack_will_be_retaken
#define stack_will_be_retaken() false
#endif

/* read_field(task, mm, start_stack) is task->mm->start_stack. It takes up to three fields. */
#define read_field(pointer, ...) \
	FOURTH(__VA_ARGS__, read_field3, read_field2, read_field1, )(pointer, __VA_ARGS__)

#define FOURTH(a, b, c, d, ...)	      d
#define read_field1(pointer, a)	      read_kernel((pointer)->a)
#define read_field2(pointer, a, b)    read_field1(read_field1(pointer, a), b)
#define read_field3(pointer, a, b, c) read_field1(read_field2(pointer, a, b), c)
