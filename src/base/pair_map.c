// SPDX-License-Identifier: MIT
#include "base/pair_map.h"

#define FIRST_CAPACITY 64

int pair_map_grow(struct pair_map *map)
{
	struct pair_map grown = { .capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY,
				  .count = map->count };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++) {
		const struct pair_slot *slot = &map->slots[i];

		if (slot->first)
			*pair_map_probe(&grown, slot->first, slot->second) = *slot;
	}
	free(map->slots);
	*map = grown;
	return 0;
}

void pair_map_clear(struct pair_map *map)
{
	free(map->slots);
	*map = (struct pair_map){};
}
