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
	return (return_address & settings.code_mask) - 1;
}

#define TAKE_REGISTER(number, field) walk->registers[number] = regs->field;

/* Makes an interrupted frame the next one. The caller has filled in walk->registers. */
static __always_inline void walk_from(struct walk *walk, __u64 pc, __u64 sp, __u64 fp)
{
	walk->pc = pc;
	walk->sp = sp;
	walk->fp = fp;
	walk->bx_at[1] = 0;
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

/* Like walk_copy(), but follows the cached steps of a table. Returns whether it took any. */
__global int walk_cached(struct scratch *s)
{
	const struct rule_cache *cached;
	__u64 pc, sp, fp, to_key;
	struct walk *walk;

	/* 6.1 verifies a global function even if nothing can call it. */
	if (!s || !has_tables() || !(cached = array_at(&rule_caches, s->sample.bank)))
		return false;
	walk = &s->unwinder.walk;
	pc = walk->pc;
	sp = walk->sp;
	fp = walk->fp;
	to_key = to_rule_key(&walk->mapping);
	for (__u32 i = 0; i < CACHED_RUN; i++) {
		const struct cached_step *step = &cached->steps[bounded(pc + to_key, CACHED_STEPS)];
		const __u32 depth = s->sample.user.depth;
		__u64 cfa, ra_at, fp_at;

		/* Without this, clang computes the address again at each use. */
		barrier_var(step);
		if (step->key != pc + to_key || pc - walk->mapping.start >= walk->mapping.size ||
		    depth >= PERFPIN_MAX_DEPTH - 1)
			break;
		/* A branch lets the CPU follow frame pointers before it has loaded the step. */
		if (step->from_fp) {
			cfa = fp + step->cfa_offset;
			fp_at = fp - walk->copy_start;
			ra_at = fp_at + 8;
			if (cfa <= sp || fp % 8 || fp_at >= walk->copy_size)
				break;
			fp = copied_word(walk, fp_at);
		} else {
			cfa = sp + step->cfa_offset;
			ra_at = cfa - walk->copy_start - step->ra_below * 8ULL;
			fp_at = cfa - walk->copy_start - step->fp_below * 8ULL;
			if (cfa <= sp || cfa % 8 || ra_at >= walk->copy_size ||
			    fp_at >= walk->copy_size)
				break;
			fp ^= (fp ^ copied_word(walk, fp_at)) & -(__u64)step->saves_fp;
		}
		walk->bx_at[bounded(step->saves_bx, 2)] = cfa - step->bx_below * 8ULL;
		store_frame(s, depth, pc + walk->mapping.to_frame, sp);
		s->sample.user.depth = depth + 1;
		pc = caller_pc(copied_word(walk, ra_at));
		sp = cfa;
	}
	if (sp == walk->sp)
		return false;
	walk->pc = pc;
	walk->sp = sp;
	walk->fp = fp;
	walk->is_innermost = false;
	return true;
}

/* Leaves a register's value in walk->word. Returns whether it is known in this frame. */
__global int register_read(struct walk *walk, __u32 number)
{
	if (!walk)
		return false;
	if (number == DWARF_BX && walk->bx_at[1])
		return stack_read(walk, walk->bx_at[1]);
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
	walk->bx_at[bounded(rule->saves_bx, 2)] = cfa + rule->bx_offset;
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
