/* SPDX-License-Identifier: MIT */
/*
 * A hash table from two pointers to a third. Its keys are in its slots, so a lookup reads one cache
 * line and makes no call, which a struct dict cannot do. A zeroed struct pair_map is empty.
 */
#pragma once

#include "base/dict.h"

struct pair_slot {
	const void *first; /* NULL in an empty slot */
	const void *second;
	void *value;
};

struct pair_map {
	struct pair_slot *slots;
	size_t capacity;
	size_t count;
};

int pair_map_grow(struct pair_map *map);
void pair_map_clear(struct pair_map *map);

/* Returns the slot that holds the key, or the empty one where it belongs. */
static inline struct pair_slot *pair_map_probe(const struct pair_map *map, const void *first,
					       const void *second)
{
	for (size_t i = hash_pair((uintptr_t)first, (uintptr_t)second);; i++) {
		struct pair_slot *slot = &map->slots[i & (map->capacity - 1)];

		if (!slot->first || (slot->first == first && slot->second == second))
			return slot;
	}
}

/*
 * Returns the place of the key's value, which is valid until the next call, or NULL when out of
 * memory. A new key's value is NULL. first must not be NULL.
 */
static inline void **pair_map_get(struct pair_map *map, const void *first, const void *second)
{
	struct pair_slot *slot;

	if (2 * map->count >= map->capacity && pair_map_grow(map))
		return NULL;
	slot = pair_map_probe(map, first, second);
	if (!slot->first) {
		*slot = (struct pair_slot){ .first = first, .second = second };
		map->count++;
	}
	return &slot->value;
}
