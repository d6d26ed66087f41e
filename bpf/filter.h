/* SPDX-License-Identifier: MIT */
/*
 * Whether a sample is wanted. Cgroups are matched by path, so a service is still sampled after its
 * cgroup has been made anew. A cgroup cannot be renamed and its id is never reused, so a verdict
 * holds for good.
 */
#pragma once

#include "paths.h"

enum verdict {
	VERDICT_REJECTED,
	VERDICT_SELECTED,
	VERDICT_UNREADABLE,
};

struct scope_loop {
	struct path_buffer *path;
	bool selected;
};

/* Takes one byte of the scope. path->depth counts the bytes that match, or is past any path. */
static long match_scope_byte(__u32 step, struct scope_loop *loop)
{
	char wanted = settings.scope[bounded(step, PERFPIN_SCOPE_SIZE)];
	struct path_buffer *path = loop->path;
	bool matching = path->depth <= path->length;
	char actual = path->text[bounded(path->depth, PERFPIN_RECORD_SIZE)];

	if (wanted != '\n') {
		path->depth = matching && actual == wanted ? path->depth + 1 : PERFPIN_RECORD_SIZE;
		return 0;
	}
	path->depth = 0;
	loop->selected = matching && (actual == '/' || actual == '\0');
	return loop->selected;
}

__global int judge_cgroup(struct scratch *s, __u64 cgroup)
{
	struct scope_loop loop = {};

	if (!s || path_of_cgroup(s, cgroup))
		return VERDICT_UNREADABLE;
	loop.path = &s->path;
	s->path.depth = 0;
	bpf_loop(settings.scope_size, match_scope_byte, &loop, 0);
	return loop.selected ? VERDICT_SELECTED : VERDICT_REJECTED;
}

/* Also finds the task's cgroup, once: the task can be moved while the sample is being taken. */
static __always_inline int filter_task(struct scratch *s, const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	__u64 *known;
	int verdict;

	if (settings.pid && (__u32)task->tgid != settings.pid)
		return VERDICT_REJECTED;
	s->cgroup = (__u64)cgroup;
	s->cgroup_id = cgroup->kn->id;
	if (!settings.scope_size)
		return VERDICT_SELECTED;

	known = &s->verdicts[bounded(s->cgroup_id * HASH_MULTIPLIER >> 48, CACHED_VERDICTS)];
	if (likely(*known >> 1 == s->cgroup_id))
		return *known & 1;
	verdict = judge_cgroup(s, *(volatile __u64 *)&s->cgroup);
	if (verdict != VERDICT_UNREADABLE)
		*known = s->cgroup_id << 1 | verdict;
	return verdict;
}
