/* SPDX-License-Identifier: MIT */
/* The kernel types of the cpu and memory controllers, and of run queues. Any can be absent. */
#pragma once

#include "vmlinux.h"

#define SIGKILL 9

enum cgroup_subsys_id {
	cpu_cgrp_id = 1,
	memory_cgrp_id = 4,
};

enum memcg_memory_event {
	MEMCG_MAX = 2,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* Each controller's struct begins with its cgroup_subsys_state. */
struct cgroup___controllers {
	struct cgroup_subsys_state *subsys[1];
};

struct cfs_bandwidth {
	__u64 throttled_time;
};

struct task_group {
	struct cfs_bandwidth cfs_bandwidth;
};

struct cfs_rq {
	int throttle_count;
};

struct sched_entity___groups {
	struct cfs_rq *cfs_rq;
};

struct task_struct___6_18 {
	bool throttled;
};

struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay;
};

struct task_struct___sched_info {
	struct sched_info sched_info;
};

struct signal_struct___oom {
	struct {
		int counter;
	} live;
	int group_exit_code;
};

/* In pages. */
struct page_counter {
	atomic_long_t usage;
	unsigned long watermark;
	unsigned long max;
};

struct mem_cgroup {
	struct page_counter memory;
	atomic_long_t memory_events_local[1];
};

#pragma clang attribute pop
