// SPDX-License-Identifier: MIT
#include "base/arena.h"

#define LARGEST_CHUNK (1 << 20) /* in bytes; a larger object gets a chunk of its own size */

void *arena_allocate(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = arena->newest;

	size = arena_stride(size);
	if (!chunk || size > chunk->size - chunk->used) {
		size_t room = MAX(size, MIN(chunk ? 2 * chunk->size : 0, LARGEST_CHUNK));

		chunk = calloc(1, sizeof(*chunk) + room);
		if (!chunk)
			return NULL;
		chunk->older = arena->newest;
		chunk->size = room;
		arena->newest = chunk;
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

void arena_clear(struct arena *arena)
{
	for (struct arena_chunk *chunk; (chunk = arena->newest); free(chunk))
		arena->newest = chunk->older;
}
