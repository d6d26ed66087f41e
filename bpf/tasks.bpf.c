// SPDX-License-Identifier: MIT
/*
 * The task iterator, which lists every thread in scope with its state and its stack. It runs in its
 * reader's read(), and can sleep or be preempted there, so it shares no ring or scratch space with
 * the other programs.
 */
#define TASK_ACCESS "threads/task_access.h"

#include "core/handover.h"
#include "sample/filter.h"
#include "store/records.h"
#include "threads/fetch.h"
#include "threads/output.h"
#include "threads/thread_state.h"
#include "threads/workspace.h"
#include "unwind/deep.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The program's results. After RUN_AGAIN, the reader's next read() comes back to the same task. */
#define NEXT_TASK 0
#define RUN_AGAIN 1

/* A thread that keeps running, or whose mappings keep changing, then goes without a user stack. */
#define MAX_RESTARTS 16

struct listing {
	struct task_struct *task;
	struct workspace *workspace;
	struct writer *writer;
	struct scratch *scratch;
};

/* Makes the records so far unusable, because the reader does not have them. */
static __always_inline void forget_records(const struct listing *l)
{
	l->workspace->first = l->writer->profile_head;
	l->workspace->sent = l->writer->profile_head;
}

static __always_inline int restart_thread(struct workspace *workspace)
{
	if (++workspace->restarts >= MAX_RESTARTS)
		workspace->reach = REACH_NOTHING;
	copies_forget(&workspace->copies);
	return RUN_AGAIN;
}

/* A cgroup that cannot be read is not selected. */
static __always_inline bool selects_thread(struct scratch *s, struct task_struct *task)
{
	if (filter_by_scope(s, task) != VERDICT_SELECTED)
		return false;
	if (!settings.filter.test_count)
		return true;
	read_fields(&(struct trigger){}, s, task);
	s->filter.input.fields[FILTER_UID] = read_field(LISTED(task), real_cred, uid.val);
	s->filter.input.fields[FILTER_CPU] = LISTED(task)->wake_cpu;
	return run_expression(&s->filter.input);
}

static __always_inline void unwind_task_kernel(struct scratch *s, struct task_struct *task)
{
	struct stack *stack = &s->sample.kernel;
	const long size =
		bpf_get_task_stack(task, stack->frames, unwinding() ? PERFPIN_MAX_DEPTH * 8 : 8, 0);

	stack->depth = size > 0 ? (__u64)size / 8 : 0;
	if (!stack->depth)
		stack->end = PERFPIN_END_BROKEN;
	else if (!unwinding())
		stack->end = PERFPIN_END_DISABLED;
	else if (stack->depth < settings.kernel_max_depth)
		stack->end = PERFPIN_END_COMPLETE;
	else
		stack->end = PERFPIN_END_TOO_DEEP;
	if (resolve_in_text(stack))
		bpf_loop(stack->depth, resolve_outside_text, &(struct kernel_loop){ .scratch = s },
			 0);
}

static __always_inline void skip_user_stack(struct scratch *s, enum perfpin_end end)
{
	s->sample.user.depth = 0;
	s->sample.user.end = end;
	s->sample.runtime = RUNTIME_NONE;
}

static __always_inline void unwind_task_user(const struct listing *l)
{
	struct scratch *s = l->scratch;

	s->deep.walked = 0;
	if (l->workspace->reach == REACH_NOTHING) {
		skip_user_stack(s, l->task->mm ? PERFPIN_END_BROKEN : PERFPIN_END_ABSENT);
		return;
	}
	unwind_user(&(struct user_regs)KERNEL_MODE_REGS, s, l->task);
	if (l->workspace->reach == REACH_WHOLE)
		unwind_deep_stack(s);
	else
		runtime_finish(s);
}

/* A header that was not among the copies must be looked for again, with a new file record. */
__global int forget_headers(struct scratch *s, struct known_process *known)
{
	if (!s || !known)
		return 0;
	for (__u32 i = 0; i < ARRAY_SIZE(s->elf.retry_ns); i++)
		s->elf.retry_ns[i] = 0;
	known->mappings.reusable = false;
	known->oldest = 0;
	return 0;
}

static __always_inline void begin_run(const struct listing *l)
{
	struct workspace *workspace = l->workspace;
	struct sample *sample = &l->scratch->sample;
	const __u32 switches = count_switches(l->task);
	const __u64 off_since_ns = read_thread_state(&workspace->item, l->task);
	const __u64 horizon = ring_horizon(l->writer);

	if (workspace->tid != workspace->item.tid) {
		workspace->tid = workspace->item.tid;
		workspace->reach = REACH_WHOLE;
		workspace->restarts = 0;
		copies_hand_on(&workspace->copies, (__u64)l->task->mm, off_since_ns,
			       workspace->item.time_ns);
	} else if (workspace->switches != switches) {
		restart_thread(workspace);
	}
	workspace->switches = switches;
	sample->time_ns = workspace->item.time_ns;
	sample->process = sample->bank * settings.known_processes +
			  (l->task->tgid & (settings.known_processes - 1));
	sample->horizon = horizon > workspace->first ? horizon : workspace->first;
}

/* Returns whether the thread has been off the CPU since begin_run(). */
static __always_inline bool has_stood_still(const struct listing *l)
{
	return !is_on_cpu(l->task) && count_switches(l->task) == l->workspace->switches;
}

static __always_inline int list_thread(struct seq_file *seq, const struct listing *l)
{
	struct workspace *workspace = l->workspace;
	struct user_copies *copies = &workspace->copies;
	struct scratch *s = l->scratch;
	struct known_process *known;
	bool is_running;

	begin_run(l);
	known = known_process(&s->sample);
	if (!known || (!process_is_known(&s->sample, known, l->task) && !process_load(s, known)))
		return NEXT_TASK;

	is_running = workspace->item.state == PERFPIN_THREAD_RUNNING;
	if (is_running) {
		s->sample.kernel.depth = 0;
		s->sample.kernel.end = PERFPIN_END_ABSENT;
		skip_user_stack(s, PERFPIN_END_ABSENT);
	} else {
		unwind_task_user(l);
	}
	if (copies->fetched != copies->wanted && workspace->reach != REACH_NOTHING) {
		forget_headers(s, known);
		if (copies_fetch(copies, &s->unwinder.lookup, l->task))
			return RUN_AGAIN;
		return restart_thread(workspace);
	}
	if (copies->is_full && copies->is_inherited)
		return restart_thread(workspace);
	if (!is_running) {
		unwind_task_kernel(s, l->task);
		if (!has_stood_still(l) && workspace->reach != REACH_NOTHING)
			return restart_thread(workspace);
	}

	workspace->item.record = count_sample(s, l->writer, known->position);
	if (l->writer->profile_head - workspace->sent > MAX_UNSENT) {
		forget_records(l);
		workspace->reach =
			workspace->reach == REACH_WHOLE ? REACH_INNERMOST : REACH_NOTHING;
		return RUN_AGAIN;
	}
	send_thread(seq, workspace, &s->sample);
	return NEXT_TASK;
}

static __always_inline int run_in_workspace(struct bpf_iter_meta *meta, struct task_struct *task,
					    __u32 index)
{
	const struct listing l = {
		.task = task,
		.workspace = array_at(&workspaces, index),
		.writer = array_at(&writers, index),
		.scratch = array_at(&scratch, index),
	};
	int result = NEXT_TASK;

	if (!l.workspace || !l.writer || !l.scratch)
		return NEXT_TASK;
	if (l.workspace->session != meta->session_id) {
		l.workspace->session = meta->session_id;
		l.workspace->tid = 0;
		forget_records(&l);
	}
	l.scratch->sample.bank = index;
	if (selects_thread(l.scratch, task))
		result = list_thread(meta->seq, &l);
	if (result == NEXT_TASK)
		l.workspace->tid = 0;
	l.workspace->used_ns = bpf_ktime_get_boot_ns();
	return result;
}

SEC("iter.s/task")
int perfpin_threads(struct bpf_iter__task *ctx)
{
	const struct control *commit = array_at(&control, 0);
	struct task_struct *task = ctx->task;
	int index, result;

	if (!commit || settings.generation != committed_generation(commit))
		return NEXT_TASK;
	if (!task) {
		send_end(ctx->meta->seq);
		return NEXT_TASK;
	}
	if (LISTED(task)->exit_state)
		return NEXT_TASK;
	index = workspace_claim(ctx->meta->session_id, task);
	if (index < 0)
		return RUN_AGAIN;
	result = run_in_workspace(ctx->meta, task, index);
	workspace_release(index);
	return result ? RUN_AGAIN : NEXT_TASK;
}
