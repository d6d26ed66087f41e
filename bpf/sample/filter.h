/* SPDX-License-Identifier: MIT */
/*
 * Decides whether a sample is kept. Cgroups are matched by path, so a service is still sampled
 * after its cgroup has been recreated. A cgroup cannot be renamed and its id is never reused, so
 * the result can be cached by id.
 */
#pragma once

#include "cgroup/match.h"

enum verdict {
	VERDICT_REJECTED,
	VERDICT_SELECTED,
	VERDICT_UNREADABLE,
};

#define FILTER_READS(field) (settings.filter.fields_read & 1U << (field))

__global int run_expression(struct filter_input *input)
{
	return input && filter_accepts(&settings.filter, input);
}

/*
 * What caused the sample: a perf event or a tracepoint. The struct is optimised away by inlining.
 */
struct trigger {
	void *ctx;
	const struct user_regs *regs;
	const __u64 *address; /* NULL for a tracepoint */
};

/* A tracepoint is in the kernel even where it comes with the registers of a system call. */
static __always_inline bool in_user_mode(const struct trigger *trigger)
{
	return trigger->address && regs_in_user_mode(trigger->regs);
}

/* Interrupts and softirqs run on the idle task's time, but on a stack of their own. */
static __always_inline bool is_idling(const struct trigger *trigger, struct task_struct *task)
{
	return !task->pid && trigger->regs->sp >= (__u64)task->stack &&
	       trigger->regs->sp <= (__u64)bpf_task_pt_regs(task);
}

/* This is checked even if the PMU excludes the context, because its interrupt can skid into it. */
static __always_inline bool context_is_excluded(const struct trigger *trigger,
						const struct sample *sample,
						struct task_struct *task)
{
	__u8 contexts;

	if (!settings.any_exclude)
		return false;
	contexts = in_user_mode(trigger) ? PERFPIN_CONTEXT_USER : PERFPIN_CONTEXT_KERNEL;
	contexts |= task->flags & PF_VCPU ? PERFPIN_CONTEXT_GUEST : PERFPIN_CONTEXT_HOST;
	if (settings.any_exclude & PERFPIN_CONTEXT_IDLE && is_idling(trigger, task))
		contexts |= PERFPIN_CONTEXT_IDLE;
	return event_settings(sample)->exclude & contexts;
}

static __always_inline void read_fields(const struct trigger *trigger, struct scratch *s,
					const struct task_struct *task)
{
	__u64 *fields = s->filter.input.fields;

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
	if (FILTER_READS(FILTER_CGROUP))
		fields[FILTER_CGROUP] = s->cpu.cgroup.bits;
	if (FILTER_READS(FILTER_CPU))
		fields[FILTER_CPU] = bpf_get_smp_processor_id();
	if (FILTER_READS(FILTER_MODE))
		fields[FILTER_MODE] = in_user_mode(trigger);
	if (FILTER_READS(FILTER_PERIOD))
		fields[FILTER_PERIOD] = s->sample.period;
	if (FILTER_READS(FILTER_ADDRESS))
		fields[FILTER_ADDRESS] =
			trigger->address && event_settings(&s->sample)->has_address ?
				*trigger->address :
				0;
}

/* Makes the sample's cgroup the CPU's latest. Returns false if its path cannot be read. */
static __always_inline bool judge_cgroup(struct scratch *s)
{
	const __u64 id = s->sample.cgroup_id;
	struct known_cgroup *known =
		&s->filter.cgroups[bounded(id * HASH_MULTIPLIER >> 48, CACHED_CGROUPS)];

	if (unlikely(known->id != id)) {
		if (match_cgroup(s))
			return false;
		*known = (struct known_cgroup){ .id = id, .bits = s->filter.match.bits };
	}
	s->cpu.cgroup = *known;
	return true;
}

/* Also finds the task's cgroup, once: the task can be moved while the sample is being taken. */
static __always_inline int filter_by_scope(struct scratch *s, const struct task_struct *task)
{
	const struct cgroup *cgroup = task->cgroups->dfl_cgrp;

	s->sample.cgroup = (__u64)cgroup;
	s->sample.cgroup_id = cgroup->kn->id;
	if (!settings.filter.patterns_size)
		return VERDICT_SELECTED;
	if (s->cpu.cgroup.id != s->sample.cgroup_id && !judge_cgroup(s))
		return VERDICT_UNREADABLE;
	return filter_in_scope(&settings.filter, s->cpu.cgroup.bits) ? VERDICT_SELECTED :
								       VERDICT_REJECTED;
}

static __always_inline bool filter_by_fields(const struct trigger *trigger, struct scratch *s,
					     struct task_struct *task)
{
	if (context_is_excluded(trigger, &s->sample, task))
		return false;
	if (!settings.filter.test_count)
		return true;
	read_fields(trigger, s, task);
	return run_expression(&s->filter.input);
}
