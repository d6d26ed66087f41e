/* SPDX-License-Identifier: MIT */
/*
 * An allocator for objects that are freed together. They are adjacent in memory, so a walk over
 * millions in allocation order has few cache misses. A zeroed struct arena is an empty arena.
 */
#pragma once

#include "base/base.h"

struct arena_chunk {
	struct arena_chunk *older;
	size_t used, size;
	_Alignas(max_align_t) char bytes[];
};

struct arena {
	struct arena_chunk *newest;
};

/* Returns the distance from an object of that size to the next object in its chunk. */
static inline size_t arena_stride(size_t size)
{
	return roundup(size, _Alignof(max_align_t));
}

/* Returns zeroed memory, or NULL when out of memory. */
void *arena_allocate(struct arena *arena, size_t size);
void arena_clear(struct arena *arena);
