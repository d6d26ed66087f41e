/* SPDX-License-Identifier: MIT */
/*
 * Whether a sample is wanted. Cgroups are matched by path, so a service is still sampled after its
 * cgroup has been made anew. A cgroup cannot be renamed and its id is never reused, so what its
 * path matches holds for good.
 */
#pragma once

#include "expression.h"
#include "paths.h"

enum verdict {
	VERDICT_REJECTED,
	VERDICT_SELECTED,
	VERDICT_UNREADABLE,
};

#define FILTER_READS(field) (settings.filter.fields_read & 1U << (field))

/* Leaves in s->match what the sample's cgroup matches. Returns 0 or -1. */
__global int match_cgroup(struct scratch *s)
{
	if (!s || path_of_cgroup(s, s->cgroup))
		return -1;
	filter_match_cgroup(&settings.filter, s->path.text, &s->match);
	return 0;
}

__global int run_expression(struct filter_input *input)
{
	return input && filter_accepts(&settings.filter, input);
}

static __always_inline void read_fields(struct bpf_perf_event_data *ctx,
					const struct task_struct *task, __u64 *fields)
{
	if (FILTER_READS(FILTER_PID))
		fields[FILTER_PID] = (__u32)task->tgid;
	if (FILTER_READS(FILTER_TID))
		fields[FILTER_TID] = (__u32)task->pid;
	if (FILTER_READS(FILTER_UID))
		fields[FILTER_UID] = (__u32)bpf_get_current_uid_gid();
	if (FILTER_READS(FILTER_COMM)) {
		fields[FILTER_COMM] = ((const __u64 *)task->comm)[0];
		fields[FILTER_COMM_REST] = ((const __u64 *)task->comm)[1];
	}
	if (FILTER_READS(FILTER_CPU))
		fields[FILTER_CPU] = bpf_get_smp_processor_id();
	if (FILTER_READS(FILTER_MODE))
		fields[FILTER_MODE] = regs_in_user_mode(&ctx->regs);
	if (FILTER_READS(FILTER_PERIOD))
		fields[FILTER_PERIOD] = ctx->sample_period;
	if (FILTER_READS(FILTER_ADDRESS))
		fields[FILTER_ADDRESS] = ctx->addr;
}

/* Also finds the task's cgroup, once: the task can be moved while the sample is being taken. */
static __always_inline int filter_sample(struct bpf_perf_event_data *ctx, struct scratch *s,
					 const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	struct known_cgroup *known;

	s->cgroup = (__u64)cgroup;
	s->cgroup_id = cgroup->kn->id;
	if (settings.filter.patterns_size) {
		known = &s->cgroups[bounded(s->cgroup_id * HASH_MULTIPLIER >> 48, CACHED_CGROUPS)];
		if (unlikely(known->id != s->cgroup_id)) {
			if (match_cgroup(s))
				return VERDICT_UNREADABLE;
			*known = (struct known_cgroup){ s->cgroup_id, s->match.bits };
		}
		if (!filter_in_scope(&settings.filter, known->bits))
			return VERDICT_REJECTED;
		s->input.fields[FILTER_CGROUP] = known->bits;
	}
	if (!settings.filter.test_count)
		return VERDICT_SELECTED;
	read_fields(ctx, task, s->input.fields);
	return run_expression(&s->input) ? VERDICT_SELECTED : VERDICT_REJECTED;
}
