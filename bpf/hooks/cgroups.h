/* SPDX-License-Identifier: MIT */
/* The programs that track the creation and removal of cgroups, and the tasks that run in them. */
#pragma once

#include "cgroup/accounts.h"
#include "cgroup/slot_alloc.h"
#include "store/notices.h"

#include <bpf/bpf_tracing.h>

SEC("tp_btf/sched_switch")
int BPF_PROG(perfpin_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	accounts_update(prev, next, true);
	return 0;
}

/* The loader runs this on each CPU right after a commit, in the old generation and in the new. */
SEC("raw_tp")
int perfpin_refresh(void *ctx)
{
	accounts_refresh();
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(perfpin_move, struct cgroup *to, const char *path, struct task_struct *task)
{
	struct hints *hint = array_at(&hints, 0);

	if (hint)
		*moved_ns(hint, task) = bpf_ktime_get_ns();
	accounts_refresh();
	return 0;
}

/*
 * Returns the control block if this generation may change slots. One that is about to be committed
 * may too, so that it misses no cgroup that is created after its scan.
 */
static __always_inline struct control *may_change_slots(const struct cgroup *cgroup)
{
	struct control *commit = array_at(&control, 0);

	if (!commit || !cgroup || cgroup->root->hierarchy_id)
		return NULL;
	return settings.generation == commit->generation || settings.generation == commit->issued ?
		       commit :
		       NULL;
}

/* The loader runs this over the cgroups that exist already. */
SEC("iter/cgroup")
int perfpin_scan(struct bpf_iter__cgroup *ctx)
{
	const struct cgroup *cgroup = ctx->cgroup;
	struct control *commit = may_change_slots(cgroup);

	if (!commit)
		return 0;
	if (!cgroup->level)
		history_begin(commit);
	slot_track(commit, cgroup, !commit->generation);
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(perfpin_mkdir, struct cgroup *cgroup)
{
	struct control *commit = may_change_slots(cgroup);

	if (commit)
		slot_track(commit, cgroup, settings.generation == commit->generation);
	return 0;
}

/* This does not use cgroup_release, which one page in the page cache can delay forever. */
SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(perfpin_rmdir, struct cgroup *cgroup)
{
	struct control *commit = may_change_slots(cgroup);

	if (commit)
		slot_remove(commit, cgroup);
	return 0;
}

static __always_inline void note_end(void *ctx, __u32 index, bool by_oom)
{
	struct perfpin_cgroup_slot *slot = array_at(&cgroups, index);
	const struct control *commit = array_at(&control, 0);
	__u64 now_ns = bpf_ktime_get_boot_ns();

	if (!slot || !commit || settings.generation != committed_generation(commit) ||
	    !slot_is_selected(index, settings.generation))
		return;
	/* Every thread of an OOM victim exits through here, and one notice is enough. */
	if (by_oom && slot->oom_ns > slot->created_ns && now_ns - slot->oom_ns < NSEC_PER_SEC)
		return;
	if (by_oom)
		slot->oom_ns = now_ns;
	else
		slot->emptied_ns = now_ns;
	history_update(index, settings.generation, false);
	notify(ctx, NOTICE_CGROUP);
}

SEC("tp_btf/cgroup_notify_populated")
int BPF_PROG(perfpin_empty, struct cgroup *cgroup, const char *path, int populated)
{
	if (populated || cgroup->root->hierarchy_id)
		return 0;
	flush_cgroup(cgroup->kn->id);
	note_end(ctx, slot_by_key(cgroup->kn->id), false);
	return 0;
}

/* Detects OOM kills. The mark_victim tracepoint gives only a pid before Linux 6.9. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(perfpin_exit, struct task_struct *task)
{
	const struct control *commit = array_at(&control, 0);
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	__u32 slot;

	if (!task->signal->oom_mm || !commit || settings.generation != committed_generation(commit))
		return 0;
	slot = slot_of_cgroup(cgroup, cgroup->kn->id, settings.generation);
	charge_oom_kill(slot, task);
	note_end(ctx, slot, true);
	return 0;
}
