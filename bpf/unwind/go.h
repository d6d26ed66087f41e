/* SPDX-License-Identifier: MIT */
/*
 * Unwinding from a Go thread's system stack back to the goroutine that it is working for. Offsets
 * that differ between Go's versions come in the rule: see enum rule_extension.
 */
#pragma once

#include "unwind/steps.h"

/* Offsets in runtime.g and runtime.m. They are the same from Go 1.16 to 1.26. */
#define G_STACK_LO 0
#define G_STACK_HI 8
#define G_M	   48
#define G_SCHED_SP 56
#define G_SCHED_PC 64
#define M_G0	   0

#define STACK_ALIGNMENT 2048 /* of a goroutine's stack */

enum go_step {
	GO_STEPPED,
	GO_NO_GOROUTINE, /* the thread is in the scheduler */
	GO_FAILED,
};

/* Returns 0 if the word cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	read_user(&word, sizeof(word), address);
	return word;
}

/* Steps out of the frame that a switching function has on the goroutine's stack, at sp. */
static __always_inline int step_from_switch(struct walk *walk, __u64 goroutine, __u64 sp)
{
	const __u64 record = sp + walk->rule.cfa_addend;
	/* A callback from C can move the stack. That leaves an unsaved fp stale but for its low
	 * bits. */
	const __u64 fp =
		walk->rule.saves_fp ? user_word(record) : sp + (walk->fp - sp) % STACK_ALIGNMENT;

	if (sp < user_word(goroutine + G_STACK_LO) || fp < sp ||
	    fp >= user_word(goroutine + G_STACK_HI))
		return GO_FAILED;
	walk->pc = caller_pc(user_word(record + 8));
	walk->fp = fp;
	walk->sp = record + FRAME_RECORD_SIZE;
	walk->sp_is_exact = FRAME_RECORD_GIVES_SP;
	walk->is_innermost = false;
	return GO_STEPPED;
}

/* The function that needs more stack has no frame yet, so it is unwound as if interrupted. */
static __always_inline int step_from_morestack(struct walk *walk, __u64 goroutine)
{
	const __u64 saved_fp = goroutine + walk->rule.fp_offset;
	const __u64 sp = user_word(goroutine + G_SCHED_SP);

	if (!sp)
		return GO_FAILED;
	walk->registers[DWARF_SP] = sp;
	walk->registers[DWARF_LR] = user_word(saved_fp - 8);
	walk_from(walk, caller_pc(user_word(goroutine + G_SCHED_PC)), sp, user_word(saved_fp));
	return GO_STEPPED;
}

/* Applies walk->rule, which has one of Go's extensions. Returns an enum go_step. */
__global int step_to_goroutine(struct walk *walk)
{
	__u64 thread, goroutine;

	if (!walk)
		return GO_FAILED;
	/* C code can overwrite the register of g, but asmcgocall saves all we need on the stack. */
	if (walk->rule.extension == RULE_GO_ASMCGOCALL) {
		if (!walk->sp_is_exact)
			return GO_FAILED;
		goroutine = user_word(walk->sp + walk->rule.ra_offset);
		return step_from_switch(walk, goroutine,
					user_word(goroutine + G_STACK_HI) -
						user_word(walk->sp + walk->rule.bx_offset));
	}
	/* Assembly can overwrite it too, so check that it leads to a thread. */
	thread = user_word(walk->registers[DWARF_GO_G] + G_M);
	if (!thread || user_word(user_word(thread + M_G0) + G_M) != thread)
		return GO_FAILED;
	goroutine = user_word(thread + walk->rule.cfa_offset);
	if (!goroutine || user_word(goroutine + G_M) != thread)
		return GO_NO_GOROUTINE;
	if (walk->rule.extension == RULE_GO_MORESTACK)
		return step_from_morestack(walk, goroutine);
	return step_from_switch(walk, goroutine, user_word(goroutine + G_SCHED_SP));
}
