/* SPDX-License-Identifier: MIT */
/* What symbolizer.c shares with runtime_stack.c. */
#pragma once

#include "symbols/known_functions.h"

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
	__u8 side; /* enum function_kind */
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
	struct known_functions known;
	const struct function *cut;	     /* or NULL */
	struct named_frame *snapshot_frames; /* by their indices; or NULL */
	__u32 snapshot_frame_count;
	__u64 era;
	struct recent_frame recent_frames[RECENT_FRAMES]; /* by a hash of their keys */
};

/* Frees every function, and keeps the symbol tables. */
void symbolizer_forget(struct symbolizer *symbolizer);

/* These three return NULL when out of memory. A named frame is valid until the next is found. */
struct function *intern_function(struct symbolizer *symbolizer, enum function_kind kind,
				 const char *name, const char *file);
struct function *intern_location(struct symbolizer *symbolizer, enum function_kind side,
				 const struct location *location);
const struct named_frame *find_frame_with_jit(struct symbolizer *symbolizer,
					      const struct perfpin_entry *entry,
					      struct perfpin_frame frame, enum function_kind side);

#define NO_FRAME_INDEX UINT32_MAX

const struct named_frame *remember_frame(struct symbolizer *symbolizer,
					 const struct perfpin_entry *entry,
					 const struct perfpin_frame *frame, enum function_kind side,
					 __u32 index);

/*
 * Like find_frame_with_jit(), for a frame that may have an index in a snapshot. A snapshot has each
 * frame once, and most stacks share most of theirs.
 */
static inline const struct named_frame *find_indexed_frame(struct symbolizer *symbolizer,
							   const struct perfpin_entry *entry,
							   const struct perfpin_frame *frame,
							   enum function_kind side, __u32 index)
{
	const struct named_frame *named;

	if (index >= symbolizer->snapshot_frame_count)
		return find_frame_with_jit(symbolizer, entry, *frame, side);
	named = &symbolizer->snapshot_frames[index];
	if (named->function && named->side == side)
		return named;
	return remember_frame(symbolizer, entry, frame, side, index);
}

static inline void append_frame(const struct named_frame *named, struct named_stack *stack)
{
	for (__u32 i = 0; i < named->inlined_count && stack->inlined < MAX_INLINED_FRAMES;
	     i++, stack->inlined++)
		stack->functions[stack->depth++] = named->inlined[i];
	stack->functions[stack->depth++] = named->function;
}

int append_cut(struct symbolizer *symbolizer, struct named_stack *stack);

static inline bool stack_is_cut_off(const struct perfpin_stack *stack)
{
	return stack->end == PERFPIN_END_TOO_DEEP || stack->end == PERFPIN_END_BROKEN ||
	       stack->end == PERFPIN_END_WAITING;
}

/* Appends the user stack of an entry that has a runtime: both kinds of frames, in one order. */
int name_runtime_stack(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
		       const __u32 *indices, struct named_stack *ret);
