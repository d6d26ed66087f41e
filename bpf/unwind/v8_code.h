/* SPDX-License-Identifier: MIT */
/*
 * Finds the JIT code that holds a pc. A frame's closure does not lead there: it may have newer code
 * by now, and never has the code that was compiled to enter a running loop. But the instructions
 * follow their object's header, so this looks for the nearest header before the pc.
 *
 * V8 fills free memory from its start, so the header of dead code is overwritten before the
 * instructions after it are. A header that is intact and covers the pc is that of live code.
 */
#pragma once

#include "store/functions.h"
#include "unwind/v8_heap.h"

#define V8_CODE_ALIGNMENT 32
#define V8_STREAM_CODE	  8 /* the offset of the pointer to the code object */
#define V8_CODE_KIND_MASK 15

/* How far to search. Without a closure, the pc is in a prologue, or else not in JavaScript. */
#define V8_MAX_CODE_SIZE (512 * 1024)
#define V8_PROLOGUE_SIZE 1024

/* A hint is a tag, and then how many alignments before the pc its code starts. */
#define V8_HINT_DISTANCE 0xffff

/* Machine code seldom passes this. */
static __always_inline bool v8_looks_like_object(__u64 word)
{
	return (word & 0xffff000000000007) == V8_OBJECT_TAG && word >> 16;
}

/*
 * Sets the state's code, if there is code that starts here and holds the walk's pc. That the code
 * object points back to the instructions shows that both are what they seem.
 */
__global int v8_code_at(struct scratch *s, __u64 start)
{
	const struct v8_layout *layout;
	struct v8_code *code;
	__u64 object;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return false;
	layout = v8_layout(s);
	code = &s->v8.code;
	s->v8.has_failed = false;
	object = start - layout->stream_instructions + V8_OBJECT_TAG;
	if (layout->code_start) {
		object = v8_field(s, object, V8_STREAM_CODE);
		if (v8_field(s, object, layout->code_start) != start)
			return false;
	} else if (v8_type_of(s, object) != layout->code_type) {
		return false;
	}
	if (s->unwinder.walk.pc - start >= (__u32)v8_field(s, object, layout->code_size))
		return false;
	code->start = start;
	code->object = object;
	code->kind = v8_field(s, object, layout->code_flags) & V8_CODE_KIND_MASK;
	code->is_optimised = code->kind > layout->baseline_kind;
	if (code->is_optimised) {
		code->deopt_data = v8_field(s, object, layout->code_deopt_data);
		code->id = v8_unique(s, v8_element(s, code->deopt_data, layout->deopt_id));
	}
	return !s->v8.has_failed;
}

/* Tries a place where a header can be. Ends the search at the code, or at unreadable memory. */
static long v8_try_header(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	const __u64 pc = s->unwinder.walk.pc;
	const __u64 start = pc - pc % V8_CODE_ALIGNMENT - (__u64)index * V8_CODE_ALIGNMENT;
	const __u64 header = start - v8_layout(s)->stream_instructions;

	s->v8.has_failed = false;
	if (!v8_looks_like_object(v8_load(s, header)))
		return s->v8.has_failed != 0;
	return v8_code_at(s, start) != 0;
}

/*
 * Returns whether the walk's pc is in optimised code, and makes that the state's code. closure is
 * that of the frame at fp, or 0.
 *
 * A hint of where code starts is checked. A hint that there is no optimised code is not, but it is
 * for one function only. If it is wrong, the frame only lacks its inlined calls.
 */
__global int v8_find_optimised_code(struct scratch *s, __u64 closure)
{
	struct scratch *context;
	__u32 *hint, hint_of_none;
	struct rule_cache *cached;
	struct v8_code *code;
	__u64 unit, hash;

	if (!runtime_is_on(RUNTIME_V8) || !s || !(cached = array_at(&rule_caches, s->sample.bank)))
		return false;
	code = &s->v8.code;
	unit = s->unwinder.walk.pc / V8_CODE_ALIGNMENT;
	hash = hash_add(s->runtime.process, unit);
	hint = &cached->v8_hints[bounded(hash >> 32, V8_HINTS)];
	if ((*hint ^ (__u32)hash) <= V8_HINT_DISTANCE &&
	    v8_code_at(s, (unit - (*hint & V8_HINT_DISTANCE)) * V8_CODE_ALIGNMENT) &&
	    code->is_optimised)
		return true;
	hint_of_none =
		hash_add(hash, closure ? v8_field(s, closure, v8_layout(s)->function_shared) : 0);
	if (*hint == hint_of_none)
		return false;

	code->is_optimised = false;
	context = s;
	bpf_loop((closure ? V8_MAX_CODE_SIZE : V8_PROLOGUE_SIZE) / V8_CODE_ALIGNMENT, v8_try_header,
		 &context, 0);
	if (code->is_optimised && !s->v8.has_failed) {
		*hint = (hash & ~V8_HINT_DISTANCE) | (unit - code->start / V8_CODE_ALIGNMENT);
		return true;
	}
	/* The builtins can be a copy, with unreadable memory before it. */
	if (closure && !(s->v8.has_failed && USER_READS_CAN_MISS))
		*hint = hint_of_none;
	return false;
}
