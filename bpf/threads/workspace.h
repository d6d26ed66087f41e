/* SPDX-License-Identifier: MIT */
/*
 * Shares the workspaces among readers. A reader holds one only while the program runs, and gets the
 * same one again unless more readers than workspaces are at work.
 */
#pragma once

#include "core/state.h"

/* A reader that stops in the middle of a thread keeps its workspace for this long. */
#define LEASE_NS (NSEC_PER_SEC / 20)

/* One that goes on slowly keeps it for this long, so that a few cannot shut out the rest. */
#define LONGEST_LEASE_NS (2 * NSEC_PER_SEC)

static __always_inline bool is_available(const struct workspace *workspace, __u64 session,
					 __u64 now_ns)
{
	return workspace->session == session || !workspace->tid ||
	       now_ns > workspace->used_ns + LEASE_NS ||
	       now_ns > workspace->begun_ns + LONGEST_LEASE_NS;
}

/* Returns the session's own workspace, else the one that has been unused for longest; or -1. */
__global int workspace_choose(__u64 session, __u64 now_ns)
{
	__u64 oldest_ns = ~0ULL;
	int choice = -1;

	for (int i = 0; i < WORKSPACES; i++) {
		const struct workspace *workspace = array_at(&workspaces, i);

		if (!workspace || holders[i] || !is_available(workspace, session, now_ns))
			continue;
		if (workspace->session == session)
			return i;
		if (workspace->used_ns < oldest_ns) {
			oldest_ns = workspace->used_ns;
			choice = i;
		}
	}
	return choice;
}

/* Returns the index of the workspace that the reader now holds, or -1 if all are busy. */
static __noinline int workspace_claim(__u64 session, const struct task_struct *task)
{
	const int index = workspace_choose(session, bpf_ktime_get_boot_ns());

	/* Paired with workspace_release(): the last holder's writes are complete. */
	if (index < 0 || __sync_val_compare_and_swap(&holders[bounded(index, WORKSPACES)], 0,
						     bpf_get_current_pid_tgid()))
		return -1;
	held_tasks[bounded(index, WORKSPACES)] = (__u64)task;
	return index;
}

__global int workspace_release(__u32 index, int is_done_with_thread)
{
	struct workspace *workspace = array_at(&workspaces, index);

	if (!workspace)
		return 0;
	if (is_done_with_thread)
		workspace->tid = 0;
	workspace->used_ns = bpf_ktime_get_boot_ns();
	xchg(&holders[bounded(index, WORKSPACES)], 0);
	return 0;
}
