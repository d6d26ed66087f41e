/* SPDX-License-Identifier: MIT */
/* Steps from a user frame to its caller, by frame pointer or by rule, on a copy of the stack. */
#pragma once

#include "unwind/frames.h"

#define FRAME_RECORD_SIZE 16 /* the caller's frame pointer, then the return address */
#define SMALLEST_PAGE	  4096

/* The most frames that walk_cached() takes in one call. Each adds to the verifier's work. */
#define CACHED_RUN 32

/* Returns whether two words at this address are in the copy. */
static __always_inline bool copy_holds(const struct walk *walk, __u64 address)
{
	return address - walk->copy_start < walk->copy_size;
}

/* Copies up to the end of the page: a fault on the next page would void the whole read. */
static __always_inline bool copy_stack(struct walk *walk, __u64 address, __u64 least)
{
	__u64 size = SMALLEST_PAGE - address % SMALLEST_PAGE;

	if (size < least)
		size = least;
	barrier_var(size);
	if (size > sizeof(walk->copy))
		size = sizeof(walk->copy);
	walk->copy_size = 0;
	if (read_user(walk->copy, size, address))
		return false;
	walk->copy_start = address;
	/* A frame record that starts in the last word would be incomplete. */
	walk->copy_size = size - 8;
	return true;
}

/* offset is in bytes, and aligned. */
static __always_inline __u64 copied_word(const struct walk *walk, __u64 offset)
{
	barrier_var(offset);
	return *(const __u64 *)((const char *)walk->copy + (offset & (sizeof(walk->copy) - 8)));
}

/* Leaves the word at an address in walk->word. Returns whether it could be read. */
__global int stack_read(struct walk *walk, __u64 address)
{
	if (!walk || address % 8 || (!copy_holds(walk, address) && !copy_stack(walk, address, 8)))
		return false;
	walk->word = copied_word(walk, address - walk->copy_start);
	return true;
}

static __always_inline __u64 caller_pc(__u64 return_address)
{
#if defined(__TARGET_ARCH_x86)
	return return_address - 1;
#else
	return (return_address & settings.code_mask) - 1;
#endif
}

#define TAKE_REGISTER(number, field) walk->registers[number] = regs->field;

/* Makes an interrupted frame the next one. The caller has filled in walk->registers. */
static __always_inline void walk_from(struct walk *walk, __u64 pc, __u64 sp, __u64 fp)
{
	walk->pc = pc;
	walk->sp = sp;
	walk->fp = fp;
	walk->bx_at = 0;
	walk->copy_size = 0;
	walk->sp_is_exact = true;
	walk->is_innermost = true;
}

/*
 * Follows frame pointers for as long as they stay within one mapping and within the copy. This runs
 * for each frame, and so calls nothing.
 */
__global int walk_copy(struct scratch *s)
{
	__u64 pc, fp, depth;

	if (!s)
		return 0;
	pc = s->unwinder.walk.pc;
	fp = s->unwinder.walk.fp;
	depth = s->sample.user.depth;
	for (__u32 i = 0; i < PERFPIN_MAX_DEPTH; i++) {
		__u64 offset = fp - s->unwinder.walk.copy_start;
		const __u64 *record;

		if (offset >= s->unwinder.walk.copy_size || depth >= s->unwinder.walk.last_depth ||
		    pc - s->unwinder.walk.mapping.start >= s->unwinder.walk.mapping.size)
			break;
		store_frame(s, depth++, pc + s->unwinder.walk.mapping.to_frame,
			    s->unwinder.walk.sp);
		record = &s->unwinder.walk.copy[bounded(offset / 8, STACK_COPY_WORDS)];
		pc = caller_pc(record[1]);
		s->unwinder.walk.sp = fp + FRAME_RECORD_SIZE;
		fp = record[0];
		if (fp < s->unwinder.walk.sp || fp % 8)
			break;
	}
	s->unwinder.walk.pc = pc;
	s->unwinder.walk.fp = fp;
	s->unwinder.walk.sp_is_exact = FRAME_RECORD_GIVES_SP;
	s->unwinder.walk.is_innermost = false;
	s->sample.user.depth = depth;
	return 0;
}

/*
 * Like walk_copy(), but follows the cached steps of a table. Returns an enum walk_result. The loop
 * has keys in place of addresses of code, and offsets in the copy in place of those on the stack.
 */
__global int walk_cached(struct scratch *s)
{
	const struct cached_step *step;
	const struct rule_cache *cached;
	__u64 key, sp, to_key, first_key, to_frame, depth;
	struct walk *walk;

	/* 6.1 verifies a global function even if nothing can call it. */
	if (!s || !has_tables() || !(cached = array_at(&rule_caches, s->sample.bank)))
		return WALK_DECLINED;
	walk = &s->unwinder.walk;
	depth = s->sample.user.depth;
	if (walk->sp % 8 || walk->sp < walk->copy_start)
		return WALK_DECLINED;
	to_key = to_rule_key(&walk->mapping);
	first_key = walk->mapping.start + to_key;
	to_frame = walk->mapping.to_frame - to_key;
	key = walk->pc + to_key;
	sp = walk->sp - walk->copy_start;
	for (__u32 i = 0; i < CACHED_RUN; i++) {
		__u64 cfa, ra_at, fp_at;

		step = &cached->steps[bounded(key, CACHED_STEPS)];
		/* Without these, clang keeps more values than there are registers. */
		barrier_var(step);
		barrier_var(depth);
		if (step->key != key || key - first_key >= walk->mapping.size ||
		    depth >= PERFPIN_MAX_DEPTH - 1)
			break;
		if (step->from_fp) {
			fp_at = walk->fp - walk->copy_start;
			ra_at = fp_at + 8;
			cfa = fp_at + step->cfa_offset;
			if (fp_at >= walk->copy_size || fp_at % 8 || cfa <= sp)
				break;
			walk->fp = copied_word(walk, fp_at);
		} else {
			ra_at = sp + step->ra_offset;
			cfa = sp + step->cfa_offset;
			if (ra_at >= walk->copy_size)
				break;
			if (step->fp_below) {
				fp_at = ra_at - step->fp_below;
				if (fp_at >= walk->copy_size)
					break;
				walk->fp = copied_word(walk, fp_at);
			}
		}
		if (step->bx_below)
			walk->bx_at = walk->copy_start + cfa - step->bx_below * 8ULL;
		s->sample.user.frames[depth] = key + to_frame;
		walk->sps[depth++] = walk->copy_start + sp;
		key = caller_pc(copied_word(walk, ra_at)) + to_key;
		barrier_var(key);
		sp = cfa;
	}
	if (depth == s->sample.user.depth)
		return step->key == key && step->is_outermost ?
			       end_walk_at_pc(s, PERFPIN_END_COMPLETE) :
			       WALK_DECLINED;
	s->sample.user.depth = depth;
	walk->pc = key - to_key;
	walk->sp = walk->copy_start + sp;
	walk->is_innermost = false;
	walk->rule.kind = RULE_PLAIN; /* for end_at_null_return() */
	return WALK_GOES_ON;
}

/* Leaves a register's value in walk->word. Returns whether it is known in this frame. */
__global int register_read(struct walk *walk, __u32 number)
{
	if (!walk)
		return false;
	if (number == DWARF_BX && walk->bx_at)
		return stack_read(walk, walk->bx_at);
	walk->word =
		number == DWARF_SP ? walk->sp :
		number == DWARF_FP ? walk->fp :
				     walk->registers[bounded(number, ARRAY_SIZE(walk->registers))];
	/* A leaf that has saved nothing has left its caller's registers as they were. */
	return walk->sp - walk->registers[DWARF_SP] <= BARE_FRAME_SIZE || number == DWARF_FP ||
	       number == DWARF_BX || (number == DWARF_SP && walk->sp_is_exact);
}

/* Leaves the CFA in walk->word. */
static __always_inline bool find_cfa(struct walk *walk, const struct rule *rule)
{
	__u64 index = 0;

	/* On arm64 a frame record does not give sp, but its place in the frame gives the CFA. */
	if (!FRAME_RECORD_GIVES_SP && !walk->sp_is_exact && rule->cfa_register == DWARF_SP &&
	    rule->saves_fp) {
		walk->word = walk->fp - rule->fp_offset;
		return true;
	}
	if (rule->extension == RULE_INDEXED_CFA) {
		if (!register_read(walk, rule->ra_register))
			return false;
		index = walk->word;
	}
	if (!register_read(walk, rule->cfa_register))
		return false;
	walk->word += rule->cfa_offset + 8 * index;
	if (rule->flags & RULE_DEREFERENCE && !stack_read(walk, walk->word))
		return false;
	walk->word += rule->cfa_addend;
	return true;
}

/* An epilogue's CFI can leave the frame pointer in a slot that is no longer the frame's. */
static __always_inline bool is_popped(const struct walk *walk, __u64 slot, __u64 cfa)
{
	if (walk->rule.flags & RULE_FP_BY_FP)
		return walk->is_innermost && slot - walk->sp >= cfa - walk->sp;
	return walk->is_innermost && slot < walk->sp && walk->rule.kind == RULE_PLAIN;
}

/* Applies walk->rule. Returns false if it does not lead to a caller. */
__global int step_by_rule(struct walk *walk)
{
	const struct rule *rule;
	__u64 cfa, fp, fp_at;

	if (!walk)
		return false;
	rule = &walk->rule;
	if (!find_cfa(walk, rule))
		return false;
	cfa = walk->word;
	/* Stacks grow down. A rule that says otherwise is wrong, or switches stacks by a pointer. */
	if (cfa + walk->is_innermost <= walk->sp && !(rule->flags & RULE_DEREFERENCE))
		return false;

	/* Read the lower address first, so that one copy serves both. */
	fp = walk->fp;
	fp_at = (rule->flags & RULE_FP_BY_FP ? fp : cfa) + rule->fp_offset;
	if (rule->saves_fp && !is_popped(walk, fp_at, cfa)) {
		if (!stack_read(walk, fp_at))
			return false;
		fp = walk->word;
	}
	if (rule->flags & RULE_RA_IN_REGISTER ? !register_read(walk, rule->ra_register) :
						!stack_read(walk, cfa + rule->ra_offset))
		return false;
	walk->pc = caller_pc(walk->word);
	walk->fp = fp;
	if (rule->saves_bx)
		walk->bx_at = cfa + rule->bx_offset;
	walk->sp = cfa;
	walk->sp_is_exact = true;
	walk->is_innermost = false;
	return true;
}

/* Continues from where a signal interrupted the thread, which may be on another stack. */
__global int step_over_signal(struct walk *walk)
{
	const struct signal_regs *regs;

	if (!walk || !walk->sp_is_exact ||
	    read_user(walk->copy, sizeof(*regs), walk->sp + SIGNAL_REGS_OFFSET))
		return false;
	regs = (const void *)walk->copy;
	for_each_dwarf_register(TAKE_REGISTER);
	walk_from(walk, regs->pc, regs->sp, regs->fp);
	return true;
}
