/* SPDX-License-Identifier: MIT */
/*
 * The task iterator's version of core/task.h.
 *
 * bpf_copy_from_user_task() needs a task pointer that the verifier trusts, and on Linux 6.1 a
 * global function cannot get one. So read_user() serves from copies, and notes the chunks that it
 * lacks. The main program fetches those, and the stack is unwound again.
 */
#pragma once

#include "shared/threads.h"

array_map(workspaces, struct workspace, 0);

/* By workspace. These are variables because a map lookup at each use would take BPF stack. */
static __u64 holders[WORKSPACES]; /* the reader that is running in it, or 0 */
static __u64 held_tasks[WORKSPACES];
static char staging[WORKSPACES * STAGING_SIZE];

#define MAX_PROBES 16

/* Nothing is mapped this low, and an unwinder that has read zeros goes on to such addresses. */
#define LOWEST_ADDRESS 4096

/* Returns the index of the workspace that the current reader holds. */
static __always_inline __u64 find_held_workspace(void)
{
	const __u64 reader = bpf_get_current_pid_tgid();
	__u64 index = 0;

#pragma nounroll
	for (__u32 i = 1; i < WORKSPACES; i++)
		index += i * is_equal(holders[i], reader);
	return bounded(index, WORKSPACES);
}

__global __u32 held_workspace(void)
{
	return find_held_workspace();
}

static __always_inline struct task_struct *sampled_task(void)
{
	return (void *)held_tasks[bounded(held_workspace(), WORKSPACES)];
}

/* NOLINTBEGIN(bugprone-sizeof-expression): the field can be a pointer */
#define read_kernel(lvalue)                                                              \
	({                                                                               \
		__u64 loaded;                                                            \
		bpf_probe_read_kernel(&loaded, sizeof(lvalue), (const void *)&(lvalue)); \
		*(typeof(lvalue) *)&loaded;                                              \
	})
/* NOLINTEND(bugprone-sizeof-expression) */

/* Returns the number of the chunk at an address, and asks for it if need be. CHUNKS if full. */
static __always_inline __u32 chunk_find(struct user_copies *copies, __u64 address)
{
	const __u64 hash = address * HASH_MULTIPLIER >> 40;

	for (__u32 i = 0; i < MAX_PROBES; i++) {
		__u16 *entry = &copies->index[bounded(hash + i, ARRAY_SIZE(copies->index))];

		if (!*entry && copies->wanted < CHUNKS) {
			copies->addresses[bounded(copies->wanted, CHUNKS)] = address;
			*entry = ++copies->wanted;
		}
		if (!*entry)
			break;
		if ((copies->addresses[bounded(*entry - 1, CHUNKS)] & ~CHUNK_UNREADABLE) == address)
			return *entry - 1;
	}
	copies->is_full = true;
	return CHUNKS;
}

/*
 * Joins the chunks of a read in the staging area. Returns where the read starts there, or -1. This
 * ends the longest chains of calls, so for Linux 6.1 it calls no function and keeps little stack.
 */
__global int stage_read(__u64 address, __u32 size)
{
	const __u64 index = find_held_workspace();
	struct workspace *workspace = array_at(&workspaces, index);
	struct user_copies *copies;

	if (!workspace || address < LOWEST_ADDRESS || size > MAX_USER_READ ||
	    address + size < address)
		return -1;
	copies = &workspace->copies;
	copies->read.next = address - address % CHUNK_SIZE;
	copies->read.end = address + size;
	copies->read.result = (int)(index * STAGING_SIZE + address % CHUNK_SIZE);
	for (__u64 i = 0; i < CHUNKS_PER_READ && copies->read.next < copies->read.end; i++) {
		__u32 chunk;

		barrier_var(copies);
		chunk = chunk_find(copies, copies->read.next);
		copies->read.next += CHUNK_SIZE;
		if (chunk >= copies->fetched ||
		    copies->addresses[bounded(chunk, CHUNKS)] & CHUNK_UNREADABLE)
			copies->read.result = -1;
		else
			bpf_probe_read_kernel(&staging[index * STAGING_SIZE + i * CHUNK_SIZE],
					      CHUNK_SIZE, copies->chunks[bounded(chunk, CHUNKS)]);
	}
	return copies->read.result;
}

static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	const int offset = stage_read(address, size);

	/* A read from NULL fails and zeroes *to. */
	return bpf_probe_read_kernel(to, size, offset < 0 ? NULL : staging + (offset & 0xffff));
}

static __always_inline __u64 main_stack_start(void)
{
	const struct task_struct *task = sampled_task();

	return BPF_CORE_READ(task, mm, start_stack);
}

__global int lacks_chunks(void)
{
	const struct workspace *workspace = array_at(&workspaces, find_held_workspace());

	return workspace && workspace->copies.fetched != workspace->copies.wanted;
}

#define stack_will_be_retaken() lacks_chunks()
