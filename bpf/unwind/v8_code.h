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

#define V8_CHUNK_SIZE  (V8_CHUNK_WORDS * 8)
#define V8_CODE_CHUNKS 512

/* A hint is a tag, and then how many alignments before the pc its code starts. */
#define V8_HINT_DISTANCE 0xffff
#define V8_HINT_NO_CODE	 0xffff

/* Machine code seldom has two words in a row that pass this. */
static __always_inline bool v8_looks_like_object(__u64 word)
{
	return (word & 0xffff000000000007) == V8_OBJECT_TAG && word >> 16;
}

/* Sets the state's code, if there is code that starts here and holds the walk's pc. */
__global int v8_code_at(struct scratch *s, __u64 start)
{
	const struct v8_layout *layout;
	struct v8_code *code;
	__u64 object, map;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return false;
	layout = v8_layout(s);
	code = &s->v8.code;
	s->v8.has_failed = false;
	object = start - layout->stream_instructions + V8_OBJECT_TAG;
	v8_copy(s, object, V8_STREAM_CODE + 8);
	map = v8_copied_word(s, 0);
	if (!v8_looks_like_object(map) ||
	    (map != s->v8.stream_map && v8_type_of_map(s, map) != layout->stream_type))
		return false;
	s->v8.stream_map = map;

	if (layout->code_start)
		object = v8_copied_word(s, V8_STREAM_CODE);
	v8_copy(s, object, layout->code_header_size);
	if ((layout->code_start && v8_copied_word(s, layout->code_start) != start) ||
	    s->unwinder.walk.pc - start >= v8_copied_int(s, layout->code_size))
		return false;
	code->start = start;
	code->deopt_data = v8_copied_word(s, layout->code_deopt_data);
	code->positions = v8_copied_word(s, layout->code_positions);
	code->is_optimised =
		(v8_copied_int(s, layout->code_flags) & V8_CODE_KIND_MASK) > layout->baseline_kind;
	if (code->is_optimised)
		code->id = v8_unique(v8_element(s, code->deopt_data, layout->deopt_id));
	return !s->v8.has_failed;
}

/* Tries the headers in one chunk, last first. Returns 1 if it has the code, or -1 to give up. */
__global int v8_search_chunk(struct scratch *s, __u64 chunk)
{
	__u64 to_start, first;

	if (!runtime_is_on(RUNTIME_V8) || !s || read_user(s->v8.chunk, V8_CHUNK_SIZE, chunk))
		return -1;
	to_start = v8_layout(s)->stream_instructions;
	first = -to_start % V8_CODE_ALIGNMENT;
	for (int i = V8_CHUNK_SIZE / V8_CODE_ALIGNMENT - 1; i >= 0; i--) {
		const __u64 offset = first + (__u64)i * V8_CODE_ALIGNMENT;

		if (v8_looks_like_object(s->v8.chunk[bounded(offset / 8, V8_CHUNK_WORDS)]) &&
		    v8_looks_like_object(s->v8.chunk[bounded(offset / 8 + 1, V8_CHUNK_WORDS)]) &&
		    v8_code_at(s, chunk + offset + to_start))
			return 1;
	}
	return 0;
}

/* Returns whether the state's code is now that of the walk's pc. It searches this many chunks. */
__global int v8_find_code(struct scratch *s, __u32 chunks)
{
	__u64 unit, chunk, hash;
	__u32 *hint, tag, tag_of_none;
	struct rule_cache *cached;
	int found = 0;

	if (!runtime_is_on(RUNTIME_V8) || !s || !(cached = array_at(&rule_caches, s->sample.bank)))
		return false;
	unit = s->unwinder.walk.pc / V8_CODE_ALIGNMENT;
	hash = hash_add(s->runtime.process, unit);
	hint = &cached->v8_hints[bounded(hash >> 32, V8_HINTS)];
	tag = hash & ~V8_HINT_DISTANCE;
	/* That there is no code cannot be checked, so it is forgotten as the ring moves on. */
	tag_of_none = hash_add(hash, s->sample.horizon) | V8_HINT_NO_CODE;
	if (*hint == tag_of_none)
		return false;
	if ((*hint & ~V8_HINT_DISTANCE) == tag &&
	    v8_code_at(s, (unit - (*hint & V8_HINT_DISTANCE)) * V8_CODE_ALIGNMENT))
		return true;

	chunk = s->unwinder.walk.pc - s->unwinder.walk.pc % V8_CHUNK_SIZE;
	for (__u32 i = 0; i < V8_CODE_CHUNKS && i < chunks && !found; i++)
		found = v8_search_chunk(s, chunk - (__u64)i * V8_CHUNK_SIZE);
	if (found == 1)
		*hint = tag | (unit - s->v8.code.start / V8_CODE_ALIGNMENT);
	else if (chunks == V8_CODE_CHUNKS)
		*hint = tag_of_none;
	return found == 1;
}
