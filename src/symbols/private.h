/* SPDX-License-Identifier: MIT */
/* What symbolizer.c shares with runtime_stack.c. */
#pragma once

#include "symbols/symbolizer.h"

#define RECENT_FRAMES 4096

struct frame_key {
	const struct perfpin_file *file;
	const char *build_id; /* a file can get it late, and then names too */
	const char *symbol;
	__u64 offset;
	__u32 kind;
	__u32 side; /* enum function_kind */
};

struct named_frame {
	const struct function *function;
	const struct function **inlined; /* the calls inlined into function, innermost first */
	__u32 inlined_count;
	bool has_symbol;
};

struct recent_frame {
	struct frame_key key;
	struct named_frame named;
	__u64 era; /* the entry is valid while this is the symbolizer's */
};

struct symbolizer {
	struct names names;
	struct locations locations;
	struct dict frames;	    /* struct frame_key -> struct named_frame */
	struct dict jit_names;	    /* lasting copies, whose addresses can be part of a frame_key */
	struct dict functions;	    /* kind, name and file -> struct stored_function */
	struct dict runtime_frames; /* a runtime's function and a line -> struct function * */
	struct dict roles;	    /* a native function and a language -> enum native_role */
	struct dict groups;	    /* a name as it was given -> struct function * */
	struct dict by_raw_name;    /* see recall_function() */
	const struct function *unremembered;
	const struct function *cut; /* or NULL */
	__u64 era;
	struct recent_frame recent_frames[RECENT_FRAMES]; /* by a hash of their keys */
};

/* Frees every function, and keeps the symbol tables. */
void symbolizer_forget(struct symbolizer *symbolizer);

/* All that a function's name is made from. */
struct raw_name {
	const char *name;
	const char *file;
	__u64 numbers[3]; /* the first is an enum function_kind, or RAW_RUNTIME plus a language */
};

#define RAW_RUNTIME 0x100

/*
 * Each file of an archive has the same symbols again, and demangling and escaping them would take
 * most of the time. This returns the place of the name's function, which the caller fills if it
 * holds NULL.
 */
const struct function **recall_function(struct symbolizer *symbolizer, struct raw_name raw);

/* These three return NULL when out of memory. A named frame is valid until the next is found. */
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
