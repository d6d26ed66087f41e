/* SPDX-License-Identifier: MIT */
/*
 * Reads the objects in V8's heap. A word there is either a small integer in its upper half, or the
 * address of an object plus one. An object begins with its map, which has its type.
 *
 * A failed read gives zeros, which can pass for a value. So it also sets has_failed.
 */
#pragma once

#include "unwind/descriptors.h"

#define V8_OBJECT_TAG 1
#define V8_WEAK_TAG   2
#define V8_NO_TYPE    0x10000
#define V8_NO_SCRIPT  (~0ULL)

#define V8_LINE_SIZE (V8_LINE_WORDS * 8)
#define V8_NO_LINE   1 /* like an address with the bits of an error, it is not aligned */

/* All kinds of array have their length in a small integer, and then their elements. */
#define V8_ARRAY_LENGTH	  8
#define V8_ARRAY_ELEMENTS 16

static __always_inline const struct v8_layout *v8_layout(const struct scratch *s)
{
	return (const void *)s->unwinder.runtime.descriptor.data;
}

static __always_inline bool v8_is_object(__u64 word)
{
	return word % 8 == V8_OBJECT_TAG;
}

static __always_inline __u32 v8_integer(__u64 word)
{
	return word >> 32;
}

static __always_inline void v8_begin_sample(struct scratch *s)
{
	s->v8.thread = read_field(sampled_task(), start_time) * HASH_MULTIPLIER;
	s->v8.script = V8_NO_SCRIPT;
	for (int i = 0; i < V8_LINES; i++)
		s->v8.lines[i] = V8_NO_LINE;
}

/*
 * Returns the bytes from an address to the end of its word. Reading a line takes little longer than
 * reading a word, and V8 allocates related objects side by side, so each sample keeps its lines.
 */
static __always_inline __u64 v8_load_through(struct scratch *s, struct rule_cache *cached,
					     __u64 address)
{
	const __u64 line = address - address % V8_LINE_SIZE;
	const __u64 slot = bounded(line * HASH_MULTIPLIER >> 40, V8_LINES);

	if (unlikely(s->v8.lines[slot] != line)) {
		const __u32 err = read_user(cached->v8_lines[slot], V8_LINE_SIZE, line);

		s->v8.has_failed |= err;
		s->v8.lines[slot] = line | err;
	}
	return cached->v8_lines[slot][bounded(address / 8, V8_LINE_WORDS)] >> address % 8 * 8;
}

__global __u64 v8_load(struct scratch *s, __u64 address)
{
	struct rule_cache *cached;

	if (!runtime_is_on(RUNTIME_V8) || !s || !(cached = array_at(&rule_caches, s->sample.bank)))
		return 0;
	return v8_load_through(s, cached, address);
}

static __always_inline __u64 v8_field(struct scratch *s, __u64 object, __u64 offset)
{
	return v8_load(s, object - V8_OBJECT_TAG + offset);
}

static __always_inline __u64 v8_element(struct scratch *s, __u64 array, __u64 index)
{
	return v8_field(s, array, V8_ARRAY_ELEMENTS + 8 * index);
}

/* Returns V8_NO_TYPE for a small integer, or after a failed read. */
static __always_inline __u32 v8_type_of(struct scratch *s, __u64 object)
{
	__u64 map;
	__u16 type;

	if (!v8_is_object(object))
		return V8_NO_TYPE;
	map = v8_field(s, object, 0);
	/* A collection has copied the object, and left the new address in place of its map. */
	if (!v8_is_object(map))
		map = v8_load(s, map);
	type = v8_field(s, map, v8_layout(s)->map_type);
	return v8_is_object(map) && !s->v8.has_failed ? type : V8_NO_TYPE;
}

/* The numbers that V8 gives to scripts and code are unique within a thread's heap. */
static __always_inline __u64 v8_unique(const struct scratch *s, __u64 number)
{
	return s->v8.thread + number;
}
