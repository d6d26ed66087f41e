/* SPDX-License-Identifier: MIT */
/*
 * The functions that are running at a pc in optimised code. The code's table of source positions
 * gives the inlined call that an instruction belongs to, and its deoptimisation data gives each
 * such call's function and caller. node has V8 keep both, with no flag.
 */
#pragma once

#include "unwind/v8_code.h"
#include "unwind/v8_maglev.h"
#include "unwind/v8_names.h"

/* A call is numbered from 1 if it is inlined. */
#define V8_COMPILED_FUNCTION 0
#define V8_NO_CALL	     0x10000

/* In the keys of the cache, this marks an offset in the code, as opposed to a call. */
#define V8_AT_OFFSET (1ULL << 32)

#define V8_MAX_INLINED	      64 /* V8 inlines up to 50 deep */
#define V8_MAX_POSITIONS_SIZE (256 * 1024)

/* An element of the array of inlined calls. */
#define V8_CALL_SIZE	 16
#define V8_CALL_POSITION 0
#define V8_CALL_FUNCTION 8 /* an index in the literals, or -1 for the compiled function */

#define V8_WRAPPER_SHARED 8

static __always_inline __u32 v8_call_of(__u64 position)
{
	return (__u16)(position >> 31);
}

/*
 * The table is pairs of differences, of the offset and of the position. Each has its sign in the
 * lowest bit, and seven bits to a byte. A negative offset stands for -1 minus itself.
 */
static long v8_decode_byte(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct v8_positions *table = &s->v8.positions;
	const __u8 byte = v8_load(s, table->bytes + index);

	table->number |= (__u64)(byte & 0x7f) << (table->shift & 63);
	table->shift += 7;
	if (byte & 0x80)
		return 0;
	if (table->has_offset)
		table->position += table->number >> 1 ^ -(table->number & 1);
	else
		table->offset += table->number >> 1;
	table->has_offset ^= 1;
	table->number = table->shift = 0;
	return table->offset > table->wanted;
}

__global __u32 v8_call_by_position(struct scratch *s, __u32 offset)
{
	struct scratch *context;
	__u64 table, size;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return V8_COMPILED_FUNCTION;
	context = s;
	table = v8_field(s, s->v8.code.object, v8_layout(s)->code_positions);
	size = v8_is_object(table) ? v8_integer(v8_field(s, table, V8_ARRAY_LENGTH)) : 0;
	if (size > V8_MAX_POSITIONS_SIZE)
		return V8_COMPILED_FUNCTION;
	s->v8.positions = (struct v8_positions){ .bytes = table - V8_OBJECT_TAG + V8_ARRAY_ELEMENTS,
						 .wanted = offset + 1ULL };
	bpf_loop(size, v8_decode_byte, &context, 0);
	return s->v8.has_failed ? V8_COMPILED_FUNCTION : v8_call_of(s->v8.positions.position);
}

/* Returns the call that the instruction at an offset in the state's code belongs to. */
static __always_inline __u32 v8_call_at(struct scratch *s, __u32 offset)
{
	if (s->v8.code.kind == v8_layout(s)->maglev_kind)
		return v8_maglev_call_before(s, offset + 1);
	return v8_call_by_position(s, offset);
}

static __always_inline __u64 v8_compiled_function(struct scratch *s)
{
	const struct v8_layout *layout = v8_layout(s);
	const __u64 shared = v8_element(s, s->v8.code.deopt_data, layout->deopt_shared);

	return layout->deopt_shared_is_wrapped ? v8_field(s, shared, V8_WRAPPER_SHARED) : shared;
}

/* Returns the function of a call, or 0. Leaves its caller in the runtime's function's line. */
__global __u64 v8_function_of_call(struct scratch *s, __u32 call)
{
	__u64 calls, literals, at = (call - 1ULL) * V8_CALL_SIZE;
	__u32 caller;
	__s32 index;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return 0;
	s->runtime.function.line = call == V8_COMPILED_FUNCTION ? V8_NO_CALL : V8_COMPILED_FUNCTION;
	if (call == V8_COMPILED_FUNCTION)
		return v8_compiled_function(s);
	calls = v8_element(s, s->v8.code.deopt_data, v8_layout(s)->deopt_inlinings);
	if (at >= v8_integer(v8_field(s, calls, V8_ARRAY_LENGTH)))
		return 0;
	caller = v8_call_of(v8_field(s, calls, V8_ARRAY_ELEMENTS + at + V8_CALL_POSITION));
	index = (__s32)v8_field(s, calls, V8_ARRAY_ELEMENTS + at + V8_CALL_FUNCTION);
	if (caller >= call)
		return 0;
	s->runtime.function.line = caller;
	if (index < 0)
		return v8_compiled_function(s);
	literals = v8_element(s, s->v8.code.deopt_data, v8_layout(s)->deopt_literals);
	return v8_element(s, literals, index) & ~V8_WEAK_TAG;
}

/*
 * Sets the runtime's function to the one at a site, which is a call or V8_AT_OFFSET and an offset.
 * Returns the call that is its caller. JavaScript's frames have no lines, so the cache keeps that
 * call in the line's place.
 */
static __always_inline __u32 v8_find_site(struct scratch *s, __u64 site)
{
	const __u64 key = function_key(s, s->v8.code.start, site, s->v8.code.id);
	struct name_ref *function = &s->runtime.function;
	__u32 caller;

	if (!function_find(s, key)) {
		__u64 shared;

		s->v8.has_failed = false;
		shared = v8_function_of_call(s, site & V8_AT_OFFSET ? v8_call_at(s, site) : site);
		caller = function->line;
		v8_find_function(s, shared);
		function->line = caller;
		if (!s->v8.has_failed)
			function_remember(s, key);
	}
	caller = function->line;
	function->line = 0;
	return caller;
}

/* Pushes the function at one site. Returns its caller. */
__global __u32 v8_push_site(struct scratch *s, __u64 site)
{
	__u32 caller;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return V8_NO_CALL;
	caller = v8_find_site(s, site);
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	return caller;
}

/* Pushes the functions at the walk's pc, which is in the state's code. */
static __always_inline void v8_push_optimised(struct scratch *s)
{
	__u64 site = V8_AT_OFFSET | (s->unwinder.walk.pc - s->v8.code.start);

	for (__u32 i = 0; i < V8_MAX_INLINED && site != V8_NO_CALL; i++)
		site = v8_push_site(s, site);
}
