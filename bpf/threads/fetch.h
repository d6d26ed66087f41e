/* SPDX-License-Identifier: MIT */
/* Copies the chunks of another task's memory that read_user() has asked for. */
#pragma once

#include <tasks.h>

#include "core/state.h"
#include "core/wait_stamp.h"

/* After this time, copies are made again even if they are of a thread that has not run. */
#define COPIES_LIFE_NS (NSEC_PER_SEC / 4)

/* A process whose mappings stay locked for this long is taken to hang. */
#define BUSY_PATIENCE_NS (NSEC_PER_SEC / 20)

__global int copies_forget(struct user_copies *copies)
{
	if (!copies)
		return 0;
	if (copies->wanted)
		for (__u32 i = 0; i < sizeof(copies->index) / 8; i++)
			((volatile __u64 *)copies->index)[i] = 0;
	copies->wanted = 0;
	copies->fetched = 0;
	copies->is_full = false;
	copies->is_inherited = false;
	copies->begun_ns = bpf_ktime_get_boot_ns();
	return 0;
}

/*
 * Keeps the copies for the next thread if they are of its process and were made after it last ran.
 * Its stack, and every object that the stack holds on to, were then as they are now.
 */
static __always_inline void copies_hand_on(struct user_copies *copies, __u64 mm, __u64 off_since_ns,
					   __u64 now_ns)
{
	copies->is_inherited = true;
	if (copies->mm != mm || off_since_ns >= copies->begun_ns || copies->wanted > CHUNKS / 2 ||
	    now_ns > copies->begun_ns + COPIES_LIFE_NS)
		copies_forget(copies);
	if (copies->mm != mm)
		copies->busy_since_ns = 0;
	copies->mm = mm;
}

/* A copy takes mmap_lock for reading, and would wait for as long as its holder hangs. */
static __always_inline bool mmap_lock_is_stuck(const struct mm_struct *mm)
{
	const struct rw_semaphore___owned *lock = (const void *)&mm->mmap_lock;
	const struct task_struct___listed *owner;

	if (rwsem_is_rt())
		return mm_is_write_locked(mm);
	if (!(read_field(mm, mmap_lock.count.counter) & (RWSEM_WRITER_LOCKED | RWSEM_HAS_WAITERS)))
		return false;
	owner = (void *)(read_field(lock, owner.counter) & ~RWSEM_OWNER_FLAGS);
	return read_field(owner, __state) != TASK_RUNNING;
}

/* Whether paging in from the file could wait for a server, which may be the thing that hangs. */
static __always_inline bool is_served(const struct file *file)
{
	const __u64 magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic);

	return magic == FUSE_SUPER_MAGIC || magic == NFS_SUPER_MAGIC || magic == CEPH_SUPER_MAGIC ||
	       magic == CIFS_SUPER_MAGIC;
}

enum access {
	ACCESS_ALLOWED,
	ACCESS_REFUSED,
	ACCESS_BUSY,
};

/*
 * Unlike the sampler's reads, a copy pages memory in, grows a stack and reads a device's memory. So
 * this checks the mapping first. Returns an enum access.
 */
__global int check_access(struct lookup *l, __u64 address)
{
	if (!l || mmap_lock_is_stuck(read_field(sampled_task(), mm)))
		return ACCESS_BUSY;
	if (address - l->start >= l->end - l->start) {
		if (lookup_checked(l, address) == LOOKUP_BUSY)
			return ACCESS_BUSY;
		if (!l->entry)
			return ACCESS_REFUSED;
	}
	if ((l->flags & (VM_READ | VM_IO | VM_PFNMAP)) != VM_READ ||
	    (l->file && is_served((void *)l->file)))
		return ACCESS_REFUSED;
	return ACCESS_ALLOWED;
}

struct fetch {
	struct user_copies *copies;
	struct lookup *lookup;
	struct task_struct *task;
};

static long fetch_chunk(__u32 step, struct fetch *fetch)
{
	struct user_copies *copies = fetch->copies;
	const __u64 chunk = bounded(copies->fetched, CHUNKS), address = copies->addresses[chunk];
	const int access = check_access(fetch->lookup, address);

	if (access == ACCESS_BUSY)
		return 1;
	if (access != ACCESS_ALLOWED || bpf_copy_from_user_task(copies->chunks[chunk], CHUNK_SIZE,
								(void *)address, fetch->task, 0))
		copies->addresses[chunk] |= CHUNK_UNREADABLE;
	copies->fetched++;
	return 0;
}

/* Returns false if some chunks are left, and it is not worth asking again. */
static __always_inline bool copies_fetch(struct user_copies *copies, struct lookup *lookup,
					 struct task_struct *task)
{
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	lookup->start = 0;
	lookup->end = 0;
	bpf_loop(copies->wanted - copies->fetched, fetch_chunk,
		 &(struct fetch){ .copies = copies, .lookup = lookup, .task = task }, 0);
	if (copies->fetched == copies->wanted) {
		copies->busy_since_ns = 0;
		return true;
	}
	if (!copies->busy_since_ns)
		copies->busy_since_ns = now_ns;
	return now_ns < copies->busy_since_ns + BUSY_PATIENCE_NS;
}
