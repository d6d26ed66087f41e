/* SPDX-License-Identifier: MIT */
/*
 * Objects that are freed together. They lie side by side, so that going through millions in the
 * order of their making does not miss the cache for each. Zeroed memory is an empty arena.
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

/* From an object of that size to the next in its chunk. */
static inline size_t arena_stride(size_t size)
{
	return roundup(size, _Alignof(max_align_t));
}

/* Returns zeroed room, or NULL when out of memory. */
void *arena_allocate(struct arena *arena, size_t size);
void arena_clear(struct arena *arena);
