/* SPDX-License-Identifier: MIT */
/* What a monitor's threads are doing now, with those that do the same grouped. */
#pragma once

#include "model/frame_filter.h"
#include "model/report_options.h"
#include "query/source.h"
#include "symbols/wait_kinds.h"

/* By enum perfpin_thread_state. */
extern const char *const thread_state_names[PERFPIN_THREAD_STOPPED + 1];

/* The threads that have one state and one stack. */
struct thread_group {
	enum perfpin_thread_state state;
	enum wait_kind kind;
	size_t count;
	__u64 longest_ns;
	size_t serial; /* orders groups that are otherwise equal */
	bool is_cut;
	size_t depth;
	const struct function *functions[]; /* innermost first */
};

struct thread {
	struct thread_group *group;
	__u64 for_ns;	  /* in its state */
	__u64 sampled_ns; /* of the sample that a running thread's stack is from; else 0 */
	__u32 pid;
	__u32 tid;
	const char *comm; /* both are raw bytes */
	const char *cgroup;
};

/* A group's threads are adjacent. Groups and their threads come longest wait first. */
struct thread_list {
	struct thread *threads;
	size_t count;
	__u64 time_ns; /* on the monitor's clock */

	struct symbolizer *symbolizer;
	struct dict groups;
	struct dict names;
};

/* list must be zeroed. Logs its errors, and warns of what is missing. */
int thread_list_gather(struct source *source, const struct selector *selector,
		       const struct report_options *options, struct thread_list *list);
void thread_list_release(struct thread_list *list);

void thread_group_stack(const struct thread_group *group, struct named_stack *ret);
