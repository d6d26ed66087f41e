/* SPDX-License-Identifier: MIT */
/* What symbolizer.c shares with runtime_stack.c. */
#pragma once

#include "symbols/symbolizer.h"

#define RECENT_FRAMES 4096

struct symbolizer {
	struct names names;
	struct locations locations;
	struct dict frames;	    /* struct frame_key -> struct named_frame */
	struct dict jit_names;	    /* lasting copies, whose addresses can be part of a frame_key */
	struct dict functions;	    /* kind, name and file -> struct stored_function */
	struct dict runtime_frames; /* a runtime's function and a line -> struct function * */
	struct dict roles;	    /* a native function and a language -> enum native_role */
	struct dict groups;	    /* a name as it was given -> struct function * */
	const struct function *cut; /* or NULL */
	const struct named_frame *recent_frames[RECENT_FRAMES]; /* by a hash of file and offset */
};

struct named_frame {
	const struct function *function;
	const struct function **inlined; /* the calls inlined into function, innermost first */
	__u32 inlined_count;
	bool has_symbol;
};

/* Frees every function, and keeps the symbol tables. */
void symbolizer_forget(struct symbolizer *symbolizer);

/* These three return NULL when out of memory. */
struct function *intern_function(struct symbolizer *symbolizer, enum function_kind kind,
				 const char *name, const char *file);
struct function *intern_location(struct symbolizer *symbolizer, enum function_kind side,
				 const struct location *location);
const struct named_frame *find_frame_with_jit(struct symbolizer *symbolizer,
					      const struct perfpin_entry *entry,
					      struct perfpin_frame frame, enum function_kind side);

void append_frame(const struct named_frame *named, struct named_stack *stack);
int append_cut(struct symbolizer *symbolizer, struct named_stack *stack);

static inline bool stack_is_cut_off(const struct perfpin_stack *stack)
{
	return stack->end == PERFPIN_END_TOO_DEEP || stack->end == PERFPIN_END_BROKEN ||
	       stack->end == PERFPIN_END_WAITING;
}

/* Appends the user stack of an entry that has a runtime: both kinds of frames, in one order. */
int name_runtime_stack(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
		       struct named_stack *ret);
