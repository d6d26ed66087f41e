/* SPDX-License-Identifier: MIT */
/* The state of the user stack's unwinder. */
#pragma once

#include "core/mapping.h"

#define STACK_COPY_WORDS 256

/* A walk up the user stack. It lives here because the verifier does not track map values. */
struct walk {
	__u64 pc;	   /* of the next frame to store */
	__u64 fp;	   /* where its caller's frame pointer and return address are */
	__u64 floor;	   /* the stack pointer, and the least that fp can be */
	__u64 bx_at[2];	   /* [1] is where that register was last saved, or 0 */
	__u32 last_depth;  /* for walk_copy() to stop at */
	__u8 floor_is_sp;  /* exactly */
	__u8 is_innermost; /* or was interrupted by a signal: registers are this frame's */
	__u8 has_waited;   /* for the table of a file on the way */
	__u64 word;	   /* see stack_read() */
	__u64 registers[32];
	struct rule rule;
	struct mapping mapping;
	__u64 copy_start;
	__u64 copy_size; /* of the part in which a frame record can start */
	__u64 copy[STACK_COPY_WORDS];
};
