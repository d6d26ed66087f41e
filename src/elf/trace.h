/* SPDX-License-Identifier: MIT */
/*
 * Follows every path through a function that has no CFI, as objtool does for the kernel, and gives
 * each instruction a rule. The paths must agree wherever they join, and the frame must be empty at
 * each return. Otherwise we have misread the code, and it gets no rules.
 */
#pragma once

#include "elf/frame.h"

#define FUNCTION_ALIGNMENT 16

/* What is known of a byte of code before it is traced. */
enum mark {
	MARK_FUNCTION = 1 << 0,	  /* a symbol or a call says that a function starts here */
	MARK_REFERENCED = 1 << 1, /* its address is taken: it is a function, a label or data */
	MARK_JUMP_TARGET = 1 << 2,
	MARK_MAY_RETURN = 1 << 3, /* these two cache the result of may_return() */
	MARK_NEVER_RETURNS = 1 << 4,
};

/* How well a trace has confirmed the frame that it started with, from worst to best. */
enum verdict {
	VERDICT_CONFLICT,
	VERDICT_NO_EVIDENCE,
	VERDICT_CALLS,	  /* it makes a call with a well-formed frame */
	VERDICT_BALANCED, /* it returns with an empty frame, or joins code that is already traced */
};

struct traced {
	__u32 at;
	__u32 size;
	struct rule rule;
};

struct path {
	__u32 at;
	__u32 syscall_end; /* of the latest system call on the way, or 0 */
	bool follows_call;
	bool had_frame;
	struct frame frame;
};

struct paths {
	struct path *all;
	size_t count;
};

/* Positions, such as at, are offsets in code. */
struct tracer {
	const struct abi *abi;
	__u64 address;
	__u32 size;
	__u8 *code;
	__u8 *marks;	/* for each byte: enum mark */
	__u32 *numbers; /* for each byte: 1 + the index of the traced instruction there, or 0 */
	struct traced *traced;
	size_t count;
	struct paths switches; /* the indirect jumps that were traced with a frame in place */
	__s64 budget;	       /* of instructions; it bounds the time that any input can take */
	int err;

	/* These belong to the latest trace. */
	__u32 *after_calls; /* the positions that it took calls to return to */
	size_t after_call_count;
	struct paths pending, deferred;
	size_t first;
	enum verdict verdict;
};

/* Allocates code, marks and numbers. The caller fills in the first two. */
int tracer_init(struct tracer *tracer, int machine, __u64 address, __u32 size);
void tracer_release(struct tracer *tracer);

void tracer_decode(struct tracer *tracer, __u32 at, struct decoded *ret);

/* Returns whether the code at next, after a call to target, can be what the call returns to. */
bool call_returns_to(struct tracer *tracer, __u64 target, __u32 next);

/* Traces from at, and keeps the result only if its verdict is at least the needed one. */
bool trace(struct tracer *tracer, __u32 at, const struct frame *frame, enum verdict needed);

/* Marks the code from at to its first jump or its end as a thread's outermost frame. */
void trace_outermost(struct tracer *tracer, __u32 at);
