/* SPDX-License-Identifier: MIT */
/* Kernel and user stacks, as frames that hold no kernel address and no stack memory. */
#pragma once

#include "mappings.h"

#define FRAME_RECORD_SIZE 16 /* the caller's frame pointer, then the return address */
#define SMALLEST_PAGE	  4096

static __always_inline bool unwinding(void)
{
	return settings.unwind != PERFPIN_UNWIND_NONE;
}

/* Turns the kernel's addresses into frames. */
__global int resolve_kernel_frames(struct stack *stack)
{
	if (!stack)
		return 0;
	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH && i < stack->depth; i++) {
		__u64 offset = stack->frames[i] - (i > 0) - settings.kernel_text;

		stack->frames[i] = offset < settings.kernel_text_size ?
					   FRAME(PERFPIN_FRAME_KERNEL) | offset :
					   FRAME(PERFPIN_FRAME_UNRESOLVED);
	}
	return 0;
}

static __always_inline void unwind_kernel(void *ctx, const struct user_regs *regs,
					  struct stack *stack)
{
	long size = 0;

	stack->depth = 0;
	stack->end = PERFPIN_END_ABSENT;
	if (regs_in_user_mode(regs))
		return;

	if (unwinding())
		size = bpf_get_stack(ctx, stack->frames, PERFPIN_MAX_DEPTH * 8, 0);
	if (size > 0) {
		stack->depth = (__u64)size / 8;
		stack->end = stack->depth < settings.kernel_max_depth ? PERFPIN_END_COMPLETE :
									PERFPIN_END_TOO_DEEP;
	} else {
		stack->frames[0] = regs->pc;
		stack->depth = 1;
		stack->end = unwinding() ? PERFPIN_END_BROKEN : PERFPIN_END_DISABLED;
	}
	resolve_kernel_frames(stack);
}

static __always_inline bool copy_holds_frame_record(const struct walk *walk)
{
	return walk->fp - walk->copy_start < walk->copy_size;
}

/* Copies from fp up to the end of its page: a fault on the next page would void the whole read. */
static __always_inline bool copy_stack(struct walk *walk)
{
	__u64 size = SMALLEST_PAGE - walk->fp % SMALLEST_PAGE;

	if (size < FRAME_RECORD_SIZE)
		size = FRAME_RECORD_SIZE;
	barrier_var(size);
	if (size > sizeof(walk->copy))
		size = sizeof(walk->copy);
	if (bpf_probe_read_user(walk->copy, size, (void *)walk->fp))
		return false;
	walk->copy_start = walk->fp;
	/* A record that starts in the last word is not wholly there. */
	walk->copy_size = size - 8;
	return true;
}

/*
 * Stores frames for as long as they stay within one mapping and within the copy: the part of the
 * walk that runs for each frame, and so calls nothing.
 */
__global int walk_copy(struct scratch *s)
{
	__u64 pc, fp, depth;

	if (!s)
		return 0;
	pc = s->walk.pc;
	fp = s->walk.fp;
	depth = s->user.depth;
	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH; i++) {
		__u64 offset = fp - s->walk.copy_start;
		const __u64 *record;

		if (offset >= s->walk.copy_size || depth >= PERFPIN_MAX_DEPTH - 1 ||
		    pc - s->walk.mapping.start >= s->walk.mapping.size)
			break;
		s->user.frames[bounded(depth++, RECORD_WORDS)] = pc + s->walk.mapping.to_frame;
		record = &s->walk.copy[bounded(offset / 8, STACK_COPY_WORDS)];
		pc = (record[1] & settings.code_mask) - 1;
		s->walk.floor = fp + FRAME_RECORD_SIZE;
		fp = record[0];
		if (fp < s->walk.floor || fp % 8)
			break;
	}
	s->walk.pc = pc;
	s->walk.fp = fp;
	s->user.depth = depth;
	return 0;
}

static __always_inline long end_walk(struct scratch *s, __u32 end)
{
	s->user.end = end;
	return 1;
}

static __always_inline long end_walk_at_pc(struct scratch *s, __u32 end)
{
	s->user.frames[bounded(s->user.depth++, RECORD_WORDS)] =
		s->walk.pc + s->walk.mapping.to_frame;
	return end_walk(s, end);
}

#define ENTRY_FRAME_SIZE 256
#define MAIN_STACK_SIZE	 (64 << 20)

/*
 * Code without frame pointers can have a zero in that register too. On the main stack we know where
 * the outermost frame must lie; on any other we have to believe it.
 */
static __always_inline __u32 end_at_null_fp(const struct scratch *s)
{
	__u64 above = bpf_get_current_task_btf()->mm->start_stack - s->walk.floor;

	if (!s->user.depth || (above > ENTRY_FRAME_SIZE && above < MAIN_STACK_SIZE))
		return PERFPIN_END_BROKEN;
	return PERFPIN_END_COMPLETE;
}

struct walk_loop {
	struct scratch *scratch;
};

/* Provides the mapping and the copy that the next frame needs, then walks as far as they reach. */
static long walk_stretch(__u32 step, struct walk_loop *loop)
{
	struct scratch *s = loop->scratch;
	struct walk *walk = &s->walk;
	int found;

	/* arm64 and some thread libraries end the chain with a null return address as well. */
	if (walk->pc == -1ULL)
		return end_walk(s, walk->fp ? PERFPIN_END_BROKEN : end_at_null_fp(s));

	found = mapping_select(s);
	if (found == LOOKUP_NOT_CODE && s->user.depth)
		return end_walk(s, PERFPIN_END_BROKEN);
	if (found != LOOKUP_FOUND) {
		walk->mapping.start = walk->pc;
		walk->mapping.size = 1;
		walk->mapping.to_frame = FRAME(PERFPIN_FRAME_UNRESOLVED) - walk->pc;
	}

	if (!unwinding())
		return end_walk_at_pc(s, PERFPIN_END_DISABLED);
	if (!walk->fp)
		return end_walk_at_pc(s, end_at_null_fp(s));
	if (s->user.depth >= PERFPIN_MAX_DEPTH - 1)
		return end_walk_at_pc(s, PERFPIN_END_TOO_DEEP);
	/* Stacks grow down: code without frame pointers keeps other things in that register. */
	if (walk->fp < walk->floor || walk->fp % 8)
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	if (!copy_holds_frame_record(walk) && !copy_stack(walk))
		return end_walk_at_pc(s, PERFPIN_END_BROKEN);
	walk_copy(s);
	return 0;
}

static __always_inline void walk_from(struct walk *walk, __u64 pc, __u64 sp, __u64 fp)
{
	walk->pc = pc;
	walk->floor = sp;
	walk->fp = fp;
	walk->copy_size = 0;
}

/* Takes the registers that the task entered the kernel with. False if it never was in user mode. */
static __always_inline bool walk_from_kernel_entry(struct scratch *s, struct task_struct *task)
{
	struct user_regs *regs = (void *)s->walk.copy;

	/*
	 * During exec the registers are the old program's, and the mappings may be the new one's.
	 */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER) ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return false;
	if (bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task)) ||
	    !regs_in_user_mode(regs))
		return false;
	walk_from(&s->walk, regs->pc, regs->sp, regs_are_32_bit(regs) ? 0 : regs->fp);
	return true;
}

static __always_inline void unwind_user(const struct user_regs *regs, struct scratch *s,
					struct task_struct *task)
{
	struct walk_loop loop = { .scratch = s };

	s->user.depth = 0;
	s->user.end = PERFPIN_END_ABSENT;
	if (!task->mm)
		return;
	if (regs_in_user_mode(regs))
		walk_from(&s->walk, regs->pc, regs->sp, regs_are_32_bit(regs) ? 0 : regs->fp);
	else if (!walk_from_kernel_entry(s, task))
		return;

	mappings_revalidate(s, task);
	/* Each stretch stores at least one frame. */
	bpf_loop(PERFPIN_MAX_DEPTH, walk_stretch, &loop, 0);
}
