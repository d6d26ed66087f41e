/* SPDX-License-Identifier: MIT */
/* Unwinds the user stack, choosing for each frame between its file's table and the frame pointer. */
#pragma once

#include "unwind/go.h"
#include "unwind/kernel.h"
#include "unwind/outermost.h"
#include "unwind/runtimes.h"
#include "unwind/uprobes.h"

/* An invalid frame pointer. Unlike 0, it cannot be taken for the end of the chain. */
#define BROKEN_FRAME_POINTER 1

/* A file with rows has a rule for its outermost frames, so only other code can be a thread's start.
 */
static __always_inline __u32 end_at_null_fp(const struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const struct unwind_table *table = &walk->mapping.table;

	if (is_at_main_stack_start(s) || (table->serial && !table->rows && s->sample.user.depth &&
					  !is_on_main_stack(walk) && is_thread_start(walk->pc)))
		return PERFPIN_END_COMPLETE;
	return PERFPIN_END_BROKEN;
}

/*
 * arm64 and some coroutine libraries end a stack with a null return address and frame pointer. If a
 * frame pointer led to those zeros, it may as well be a stray pointer into zeroed memory.
 */
static __always_inline __u32 end_at_null_return(const struct scratch *s)
{
	const struct walk *walk = &s->unwinder.walk;
	const bool came_by_rule = walk->mapping.table.rows && walk->rule.kind != RULE_UNKNOWN;

	if (!walk->fp && (is_at_main_stack_start(s) || (came_by_rule && !is_on_main_stack(walk))))
		return PERFPIN_END_COMPLETE;
	return PERFPIN_END_BROKEN;
}

/* keeps_fp means that the table says that this code keeps frame pointers. */
static __always_inline int walk_by_frame_pointer(struct scratch *s, bool keeps_fp)
{
	struct walk *walk = &s->unwinder.walk;
	const struct unwind_table *table = &walk->mapping.table;

	walk->lacked_table |= !table->serial;
	if (!walk->fp)
		return end_walk_at_pc(s, end_at_null_fp(s));
	if (s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1)
		return end_walk_at_pc(s, PERFPIN_END_TOO_DEEP);
	/* A frame is above its callee. Code without frame pointers keeps other values in fp. */
	if ((walk->fp < walk->sp && !keeps_fp) || walk->fp % 8 ||
	    (!copy_holds(walk, walk->fp) && !copy_stack(walk, walk->fp, FRAME_RECORD_SIZE)))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	walk->last_depth = table->rows ? s->sample.user.depth + 1 : PERFPIN_MAX_DEPTH - 1;
	walk_copy(s);
	return 0;
}

static __always_inline int walk_by_rule(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;
	const struct rule *rule = &walk->rule;

	if (rule->kind == RULE_OUTERMOST || (rule->flags & RULE_AFTER_CLONE && !walk->registers[0]))
		return end_walk_at_pc(s, PERFPIN_END_COMPLETE);
	if (rule->kind == RULE_UNSUPPORTED && rule->extension != RULE_INDEXED_CFA)
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1)
		return end_walk_at_pc(s, PERFPIN_END_TOO_DEEP);
	if (rule->kind == RULE_SIGNAL) {
		/* The trampoline made no call, so the address minus one is in another function. */
		walk->pc += !walk->is_innermost;
		store_pc(s);
		return step_over_signal(walk) ? 0 : end_walk(s, PERFPIN_END_BROKEN);
	}
	store_pc(s);
	return step_by_rule(walk) ? 0 : end_walk(s, PERFPIN_END_BROKEN);
}

/* Returns as walk_stretch() does, or -1 to leave the frame to the frame pointer. */
__global int walk_to_goroutine(struct scratch *s)
{
	struct walk *walk;
	__u64 frame;
	int step;

	if (!s)
		return 1;
	walk = &s->unwinder.walk;
	if (s->sample.user.depth >= PERFPIN_MAX_DEPTH - 1)
		return end_walk_at_pc(s, PERFPIN_END_TOO_DEEP);
	frame = walk->pc + walk->mapping.to_frame;
	step = step_to_goroutine(walk);
	if (step == GO_STEPPED) {
		store_frame(s, s->sample.user.depth++, frame, walk->sp);
		return 0;
	}
	if (walk->rule.extension != RULE_GO_MORESTACK)
		return -1;
	/* morestack also preempts a goroutine, and then goes on to the scheduler. */
	return end_walk_at_pc(s,
			      step == GO_NO_GOROUTINE ? PERFPIN_END_COMPLETE : PERFPIN_END_BROKEN);
}

/*
 * An epilogue's CFI can name a slot that has been popped. The copy begins at the stack pointer, so
 * walk_cached() stops at such a frame and leaves it to step_by_rule().
 */
static __always_inline int walk_by_cached_steps(struct scratch *s)
{
	struct walk *walk = &s->unwinder.walk;

	if (walk->is_innermost && walk->sp % 8 == 0)
		copy_stack(walk, walk->sp, 8);
	return walk->sp_is_exact ? walk_cached(s) : WALK_DECLINED;
}

/* Stores one frame, and any more that need no new lookup. Returns an enum walk_result. */
__global int walk_stretch(struct scratch *s, bool stops_in_runtime)
{
	bool keeps_fp = false;
	struct walk *walk;
	int found;

	if (!s)
		return 1;
	walk = &s->unwinder.walk;
	if (unlikely(walk->pc == -1ULL))
		return end_walk(s, end_at_null_return(s));

	found = mapping_select(s);
	/* The uprobe page has no table, and the byte before its trampoline is outside of it. */
	if (unlikely(found != LOOKUP_FOUND || (!walk->mapping.table.rows && walk->is_innermost)) &&
	    probed_task() && step_out_of_uprobe(walk))
		found = mapping_select(s);
	if (found == LOOKUP_NOT_CODE && s->sample.user.depth)
		return end_walk(s, PERFPIN_END_BROKEN);
	if (unlikely(found != LOOKUP_FOUND))
		walk->mapping =
			(struct mapping){ .start = walk->pc,
					  .size = 1,
					  .to_frame = FRAME(PERFPIN_FRAME_UNRESOLVED) - walk->pc,
					  .table = NEEDS_NO_TABLE };
	if (!unwinding())
		return end_walk_at_pc(s, PERFPIN_END_DISABLED);
	if (unlikely(may_be_runtime_frame(s)) && stops_in_runtime)
		return WALK_IN_RUNTIME;

	if (likely(walk->mapping.table.rows) && has_tables()) {
		const int result = walk_by_cached_steps(s);

		if (likely(result != WALK_DECLINED))
			return result;
		rule_load(s);
		if (walk->rule.extension >= RULE_GO_SYSTEMSTACK) {
			const int has_ended = walk_to_goroutine(s);

			if (has_ended >= 0)
				return has_ended;
		}
		keeps_fp = walk->rule.kind == RULE_FRAME_POINTER ||
			   (walk->rule.flags & RULE_INNERMOST_ONLY && !walk->is_innermost);
		if (!keeps_fp && walk->rule.kind != RULE_UNKNOWN)
			return walk_by_rule(s);
	}
	return walk_by_frame_pointer(s, keeps_fp);
}

/* Walks until the stack has ended or has filled the sample's buffer. */
static __always_inline void walk_frames(struct scratch *s)
{
	int result = WALK_GOES_ON;

	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH && result == WALK_GOES_ON; i++) {
		result = walk_stretch(s, true);
		if (unlikely(result == WALK_IN_RUNTIME) && any_runtime_is_on()) {
			result = runtime_step(s);
			if (result == WALK_DECLINED)
				result = walk_stretch(s, false);
		}
	}
}

static __always_inline void walk_begin(struct walk *walk, const struct user_regs *regs)
{
	if (has_tables()) {
		for_each_dwarf_register(TAKE_REGISTER);
	}
	walk_from(walk, regs->pc, regs->sp,
		  regs_are_32_bit(regs) ? BROKEN_FRAME_POINTER : regs->fp);
	walk->lacked_table = false;
	walk->first_place = 0;
}

/* Starts from the registers saved at kernel entry. Returns false if there is no user context. */
static __always_inline bool walk_from_kernel_entry(struct scratch *s, struct task_struct *task)
{
	struct user_regs *regs = (void *)s->unwinder.walk.copy;

	/* During exec the registers are the old program's, but the mappings may be new. */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER) ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return false;
	if (bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task)) ||
	    !regs_in_user_mode(regs))
		return false;
	walk_begin(&s->unwinder.walk, regs);
	return true;
}

/* Returns whether there is a user stack to walk. */
static __always_inline bool walk_prepare(const struct user_regs *regs, struct scratch *s,
					 struct task_struct *task)
{
	struct known_process *known = known_process(&s->sample);

	s->sample.user.depth = 0;
	s->sample.user.end = PERFPIN_END_ABSENT;
	s->sample.runtime = RUNTIME_NONE;
	if (!task->mm || !known)
		return false;
	if (likely(regs_in_user_mode(regs)))
		walk_begin(&s->unwinder.walk, regs);
	else if (!walk_from_kernel_entry(s, task))
		return false;

	mappings_revalidate(&s->sample, &known->mappings, task);
	return true;
}

static __always_inline void unwind_user(const struct user_regs *regs, struct scratch *s,
					struct task_struct *task)
{
	if (walk_prepare(regs, s, task))
		walk_frames(s);
}
