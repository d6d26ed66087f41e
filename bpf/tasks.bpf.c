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

/* A thread that keeps running while it is unwound then goes without a user stack. */
#define MAX_RESTARTS 16

/* One run of the program. */
struct run {
	struct task_struct *task;
	struct workspace *workspace;
	struct writer *writer;
	struct scratch *scratch;
};

static __always_inline bool run_open(struct run *run, struct task_struct *task, __u32 index)
{
	*run = (struct run){
		.task = task,
		.workspace = array_at(&workspaces, index),
		.writer = array_at(&writers, index),
		.scratch = array_at(&scratch, index),
	};
	return run->workspace && run->writer && run->scratch;
}

static __always_inline bool is_running(const struct run *run)
{
	return run->workspace->item.state == PERFPIN_THREAD_RUNNING;
}

/* Makes the records so far unusable, because the reader does not have them. */
static __always_inline void forget_records(const struct run *run)
{
	run->workspace->first = run->writer->profile_head;
	run->workspace->sent = run->writer->profile_head;
}

static __always_inline int restart_thread(struct workspace *workspace)
{
	if (++workspace->restarts >= MAX_RESTARTS)
		workspace->reach = REACH_NOTHING;
	workspace->resumptions = 0;
	copies_forget(&workspace->copies);
	return RUN_AGAIN;
}

static __always_inline bool passes_filter(struct scratch *s, struct task_struct *task)
{
	if (!settings.filter.test_count)
		return true;
	/* read_fields() takes these two from the current task, which is the reader. */
	read_fields(&(struct trigger){}, s, task);
	s->filter.input.fields[FILTER_UID] = read_field(LISTED(task), real_cred, uid.val);
	s->filter.input.fields[FILTER_CPU] = LISTED(task)->wake_cpu;
	return run_expression(&s->filter.input);
}

/* Reads the thread's state, and drops the copies of memory that do not hold for it. */
static __always_inline void look_at_thread(const struct run *run)
{
	struct workspace *workspace = run->workspace;
	const __u32 switches = count_switches(run->task);
	const __u64 off_since_ns = read_thread_state(&workspace->item, run->task, switches);

	if (workspace->tid != workspace->item.tid) {
		workspace->tid = workspace->item.tid;
		workspace->begun_ns = workspace->item.time_ns;
		workspace->reach = REACH_WHOLE;
		workspace->restarts = 0;
		workspace->resumptions = 0;
		copies_hand_on(&workspace->copies, (__u64)run->task->mm, off_since_ns,
			       workspace->item.time_ns);
	} else if (workspace->switches != switches) {
		restart_thread(workspace);
	}
	workspace->switches = switches;
}

/* Returns whether the thread is to be listed. */
static __noinline bool begin_run(struct bpf_iter_meta *meta, struct task_struct *task, __u32 index)
{
	struct sample *sample;
	struct run run;

	if (!run_open(&run, task, index))
		return false;
	if (run.workspace->session != meta->session_id) {
		run.workspace->session = meta->session_id;
		run.workspace->tid = 0;
		forget_records(&run);
	}
	sample = &run.scratch->sample;
	sample->bank = index;
	if (filter_by_scope(run.scratch, task) != VERDICT_SELECTED)
		return false;
	look_at_thread(&run);
	sample->period = run.workspace->item.time_ns - run.workspace->item.since_ns;
	if (!passes_filter(run.scratch, task))
		return false;

	sample_begin(sample, run.writer, task, run.workspace->item.time_ns);
	if (sample->horizon < run.workspace->first)
		sample->horizon = run.workspace->first;
	return true;
}

/* Returns whether there is a user stack to walk. */
static __noinline bool begin_walk(struct task_struct *task, __u32 index)
{
	struct sample *sample;
	struct run run;

	if (!run_open(&run, task, index))
		return false;
	sample = &run.scratch->sample;
	if (is_running(&run) || run.workspace->reach == REACH_NOTHING) {
		run.workspace->resumptions = 0;
		sample->user.depth = 0;
		sample->user.end =
			is_running(&run) || !task->mm ? PERFPIN_END_ABSENT : PERFPIN_END_BROKEN;
		sample->runtime = RUNTIME_NONE;
		return false;
	}
	if (run.workspace->resumptions)
		return true;
	run.scratch->deep.walked = 0;
	return walk_prepare(&(struct user_regs)KERNEL_MODE_REGS, run.scratch, task);
}

/*
 * Does the work of walk_deep_stack(), but with a run of the program for each resumption. That saves
 * the level of calls that read_user() needs on Linux 6.1. Returns whether the walk goes on.
 */
__global int pause_deep_walk(struct scratch *s)
{
	struct workspace *workspace;

	if (!s || !(workspace = array_at(&workspaces, s->sample.bank)))
		return false;
	if (!workspace->resumptions &&
	    (s->sample.user.end != PERFPIN_END_TOO_DEEP || workspace->reach != REACH_WHOLE))
		return false;
	move_frames(s, workspace->resumptions != 0);
	if (s->sample.user.end == PERFPIN_END_TOO_DEEP &&
	    workspace->resumptions++ < MAX_RESUMPTIONS) {
		prepare_resumption(s);
		return true;
	}
	workspace->resumptions = 0;
	end_deep_stack(s);
	return false;
}

/* Returns whether the walk has ended. */
static __always_inline bool walk_user_stack(__u32 index)
{
	struct scratch *s = array_at(&scratch, index);

	if (!s)
		return true;
	walk_frames(s);
	if (pause_deep_walk(s))
		return false;
	runtime_finish(s);
	return true;
}

/* Returns false if its names cannot be read. */
static __noinline bool store_process(struct task_struct *task, __u32 index)
{
	struct scratch *s = array_at(&scratch, index);
	struct known_process *known = s ? known_process(&s->sample) : NULL;

	return known && (process_is_known(&s->sample, known, task) || process_load(s, known));
}

static __always_inline void unwind_task_kernel(const struct run *run)
{
	struct scratch *s = run->scratch;
	struct stack *stack = &s->sample.kernel;
	long size;

	stack->depth = 0;
	stack->end = PERFPIN_END_ABSENT;
	if (is_running(run))
		return;
	size = bpf_get_task_stack(run->task, stack->frames, unwinding() ? PERFPIN_MAX_DEPTH * 8 : 8,
				  0);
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

static __always_inline int store_thread(struct seq_file *seq, const struct run *run, __u64 process)
{
	struct workspace *workspace = run->workspace;

	/* A runtime's unwinder may have taken a read that had no room for the end of a list. */
	if (workspace->copies.is_full)
		run->scratch->runtime.end = PERFPIN_RUNTIME_BROKEN;
	workspace->item.record = count_sample(run->scratch, run->writer, process);
	if (run->writer->profile_head - workspace->sent > MAX_UNSENT) {
		forget_records(run);
		workspace->reach =
			workspace->reach == REACH_WHOLE ? REACH_INNERMOST : REACH_NOTHING;
		return RUN_AGAIN;
	}
	send_thread(seq, workspace, &run->scratch->sample);
	return NEXT_TASK;
}

/* Takes the next step, now that the user stack has been walked as far as the copies reach. */
static __noinline int end_run(struct seq_file *seq, struct task_struct *task, __u32 index)
{
	struct known_process *known;
	struct user_copies *copies;
	struct run run;

	if (!run_open(&run, task, index) || !(known = known_process(&run.scratch->sample)))
		return NEXT_TASK;
	copies = &run.workspace->copies;
	if (run.workspace->reach != REACH_NOTHING) {
		if (copies->fetched != copies->wanted) {
			forget_headers(run.scratch, known);
			if (!copies_fetch(copies, &run.scratch->unwinder.lookup, task))
				run.workspace->reach = REACH_NOTHING;
			return RUN_AGAIN;
		}
		if (copies->is_full && copies->is_inherited)
			return restart_thread(run.workspace);
	}
	unwind_task_kernel(&run);
	if (!is_running(&run) && !has_stood_still(task, run.workspace->switches) &&
	    run.workspace->reach != REACH_NOTHING)
		return restart_thread(run.workspace);
	return store_thread(seq, &run, known->position);
}

/* The steps around the walk are not inlined, which leaves it more of the 512 bytes of stack. */
SEC("iter.s/task")
int perfpin_threads(struct bpf_iter__task *ctx)
{
	const struct control *commit = array_at(&control, 0);
	struct task_struct *task = ctx->task;
	int index, result = NEXT_TASK;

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
	if (begin_run(ctx->meta, task, index)) {
		if (begin_walk(task, index) && !walk_user_stack(index))
			result = RUN_AGAIN;
		else if (store_process(task, index))
			result = end_run(ctx->meta->seq, task, index);
	}
	workspace_release(index, result == NEXT_TASK);
	return result == NEXT_TASK ? NEXT_TASK : RUN_AGAIN;
}
