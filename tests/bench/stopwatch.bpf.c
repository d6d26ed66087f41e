// SPDX-License-Identifier: MIT
/*
 * Times other BPF programs. Those on a tracepoint run in the order in which they were attached:
 *
 *	begin, middle, (the programs to time), end
 *
 * Nothing runs between begin and middle, so that interval is what the timing itself costs. Whose
 * time it was is found out after the clock is read, so as not to warm any cache for the programs.
 */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "stopwatch.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* A longer interval means that the hypervisor or the scheduler took the CPU away. */
#define LONGEST_NS 500000

/* vmlinux.h has only what perfpin uses. */
#define BPF_MAP_TYPE_PERCPU_HASH  5
#define BPF_MAP_TYPE_PERCPU_ARRAY 6

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct hrtimer___timed {
	void *function;
};

struct bpf_prog_aux___timed {
	__u32 id;
};

struct bpf_prog___timed {
	struct bpf_prog_aux___timed *aux;
};

struct hw_perf_event___timed {
	struct hrtimer___timed hrtimer;
};

struct perf_event___timed {
	struct hw_perf_event___timed hw;
	struct bpf_prog___timed *prog;
};
#pragma clang attribute pop

extern const void perf_swevent_hrtimer __ksym;

const volatile __u64 cgroup_id;
/* Which of the tracepoint's arguments is the task that it is about, or -1. */
const volatile int task_argument = -1;

struct stamps {
	__u64 begin;
	__u64 empty_ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stamps);
} stamps SEC(".maps");

/* The key is the id of a timer's program, or 0 on a tracepoint. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, struct stopwatch_total);
} totals SEC(".maps");

static struct stamps *own_stamps(void)
{
	const __u32 zero = 0;

	return bpf_map_lookup_elem(&stamps, &zero);
}

/* Whether the task is in the cgroup or in one of its children. */
static bool is_watched(const struct task_struct *task)
{
	const struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	const int level = BPF_CORE_READ(cgroup, level);
	const struct cgroup *parent = NULL;

	if (BPF_CORE_READ(cgroup, kn, id) == cgroup_id)
		return true;
	if (level > 0)
		bpf_probe_read_kernel(&parent, sizeof(void *), &cgroup->ancestors[level - 1]);
	return BPF_CORE_READ(parent, kn, id) == cgroup_id;
}

static void add_run(__u32 program, __u64 now)
{
	const struct stopwatch_total none = {};
	const struct stamps *s = own_stamps();
	struct stopwatch_total *total;

	if (!s || now - s->begin > LONGEST_NS || s->empty_ns > LONGEST_NS)
		return;
	total = bpf_map_lookup_elem(&totals, &program);
	if (!total) {
		bpf_map_update_elem(&totals, &program, &none, BPF_ANY);
		total = bpf_map_lookup_elem(&totals, &program);
	}
	if (total) {
		total->runs++;
		total->ns += (__s64)(now - s->begin - s->empty_ns);
	}
}

SEC("raw_tp")
int stopwatch_begin(void *ctx)
{
	struct stamps *s = own_stamps();

	if (s)
		s->begin = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tp")
int stopwatch_middle(void *ctx)
{
	const __u64 now = bpf_ktime_get_ns();
	struct stamps *s = own_stamps();

	if (s) {
		s->empty_ns = now - s->begin;
		s->begin = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("raw_tp")
int stopwatch_end(__u64 *arguments)
{
	const __u64 now = bpf_ktime_get_ns();

	if (is_watched((void *)bpf_get_current_task()) ||
	    (task_argument == 0 && is_watched((void *)arguments[0])) ||
	    (task_argument == 2 && is_watched((void *)arguments[2])))
		add_run(0, now);
	return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int stopwatch_expired(__u64 *arguments)
{
	const __u64 now = bpf_ktime_get_ns();
	const struct hrtimer___timed *timer = (void *)arguments[0];
	const struct perf_event___timed *event = NULL;

	if (BPF_CORE_READ(timer, function) != &perf_swevent_hrtimer ||
	    !is_watched((void *)bpf_get_current_task()))
		return 0;
	event = (void *)timer - bpf_core_field_offset(event->hw.hrtimer);
	add_run(BPF_CORE_READ(event, prog, aux, id), now);
	return 0;
}

SEC("perf_event")
int stopwatch_empty(void *ctx)
{
	return 0;
}
