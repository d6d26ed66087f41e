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

static __always_inline void v8_read(struct scratch *s, void *to, __u32 size, __u64 address)
{
	s->v8.has_failed |= (__u32)read_user(to, size, address);
}

static __always_inline __u64 v8_field(struct scratch *s, __u64 object, __u64 offset)
{
	v8_read(s, &s->v8.word, sizeof(s->v8.word), object - V8_OBJECT_TAG + offset);
	return s->v8.word;
}

static __always_inline __u64 v8_element(struct scratch *s, __u64 array, __u64 index)
{
	return v8_field(s, array, V8_ARRAY_ELEMENTS + 8 * index);
}

/* Copies the start of an object, which is quicker than reading two of its fields. */
static __always_inline void v8_copy(struct scratch *s, __u64 object, __u64 size)
{
	v8_read(s, s->v8.object, bounded(size, sizeof(s->v8.object)), object - V8_OBJECT_TAG);
}

static __always_inline __u64 v8_copied_word(const struct scratch *s, __u64 offset)
{
	return s->v8.object[bounded(offset / 8, V8_OBJECT_WORDS)];
}

static __always_inline __u32 v8_copied_int(const struct scratch *s, __u64 offset)
{
	return v8_copied_word(s, offset) >> offset % 8 * 8;
}

static __always_inline __u32 v8_type_of_map(struct scratch *s, __u64 map)
{
	const __u16 type = v8_field(s, map, v8_layout(s)->map_type);

	return v8_is_object(map) && !s->v8.has_failed ? type : V8_NO_TYPE;
}

/* Returns V8_NO_TYPE for a small integer, or after a failed read. */
__global __u32 v8_type_of(struct scratch *s, __u64 object)
{
	__u64 map;

	if (!runtime_is_on(RUNTIME_V8) || !s || !v8_is_object(object))
		return V8_NO_TYPE;
	map = v8_field(s, object, 0);
	/* A collection has copied the object, and left the new address in place of its map. */
	if (!v8_is_object(map))
		map = v8_field(s, map + V8_OBJECT_TAG, 0);
	return v8_type_of_map(s, map);
}

/* The numbers that V8 gives to scripts and code are unique within a thread's heap. */
static __always_inline __u64 v8_unique(__u64 number)
{
	return read_field(sampled_task(), start_time) * HASH_MULTIPLIER + number;
}
