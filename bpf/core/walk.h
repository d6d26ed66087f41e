/* SPDX-License-Identifier: MIT */
/* The state of the user stack's unwinder. */
#pragma once

#include "core/mapping.h"

#define STACK_COPY_WORDS 256

/*
 * The state of a walk up the user stack. It is kept in a map, because the verifier does not track
 * the values there and so has far fewer states to explore.
 */
struct walk {
	__u64 pc;    /* of the next frame to store; for a caller, its return address minus one */
	__u64 fp;    /* that frame's frame pointer */
	__u64 sp;    /* its stack pointer, or a lower bound unless sp_is_exact */
	__u64 bx_at; /* where bx was last saved, or 0 */
	__u32 last_depth;  /* walk_copy() stops at this depth */
	__u32 first_place; /* in a deep stack, the depth of the first frame in the sample's buffer */
	__u8 sp_is_exact;
	__u8 is_innermost; /* the frame was interrupted, so registers holds its values */
	__u8 lacked_table; /* the walk has passed a file whose table is not loaded */
	__u64 word;	   /* the result of stack_read() and register_read() */
	struct rule rule;
	struct mapping mapping;
	__u64 copy_start;
	__u64 copy_size; /* less the last word, in which no frame record can start */
	__u64 registers[32];
	__u64 copy[STACK_COPY_WORDS];
	__u32 sps[PERFPIN_MAX_DEPTH + 1]; /* the low half of each stored frame's sp */
};
