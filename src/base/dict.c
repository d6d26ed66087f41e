// SPDX-License-Identifier: MIT
#include "base/dict.h"

#define FIRST_CAPACITY 64

struct dict_entry {
	uint64_t hash;
	uint32_t key_size;
	uint32_t value_size;
	uint64_t data[]; /* the value, then the key */
};

#define for_each_entry(entry, dict)                                                           \
	for (struct arena_chunk *chunk = (dict)->entries.newest; chunk; chunk = chunk->older) \
		for (struct dict_entry *entry = (void *)chunk->bytes;                         \
		     (char *)entry < chunk->bytes + chunk->used;                              \
		     entry = (void *)((char *)entry +                                         \
				      entry_size(entry->key_size, entry->value_size)))

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

__u64 hash_bytes(__u64 seed, const void *data, size_t size)
{
	uint64_t hash = seed + size, word;
	const char *bytes = data;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*bytes++;
	return mix(hash, word);
}

static size_t entry_size(size_t key_size, size_t value_size)
{
	return arena_stride(sizeof(struct dict_entry) + value_size + key_size);
}

static char *entry_key(struct dict_entry *entry)
{
	return (char *)entry->data + entry->value_size;
}

/* Returns the slot that holds key, or the empty one where it belongs. */
static struct dict_entry **find_slot(const struct dict *dict, uint64_t hash, const void *key,
				     size_t key_size)
{
	for (size_t i = hash;; i++) {
		struct dict_entry **slot = &dict->slots[i & (dict->capacity - 1)];

		if (!*slot || ((*slot)->hash == hash && (*slot)->key_size == key_size &&
			       memcmp(entry_key(*slot), key, key_size) == 0))
			return slot;
	}
}

static int grow(struct dict *dict)
{
	size_t capacity = dict->capacity ? 2 * dict->capacity : FIRST_CAPACITY;
	struct dict_entry **slots = calloc(capacity, sizeof(struct dict_entry *));

	if (!slots)
		return -ENOMEM;
	for_each_entry(entry, dict) {
		size_t i = entry->hash;

		while (slots[i & (capacity - 1)])
			i++;
		slots[i & (capacity - 1)] = entry;
	}
	free(dict->slots);
	dict->slots = slots;
	dict->capacity = capacity;
	return 0;
}

void *dict_find(const struct dict *dict, const void *key, size_t key_size)
{
	struct dict_entry *entry =
		dict->count ? *find_slot(dict, hash_bytes(0, key, key_size), key, key_size) : NULL;

	return entry ? entry->data : NULL;
}

void *dict_get(struct dict *dict, const void *key, size_t key_size, size_t value_size,
	       bool *created)
{
	uint64_t hash = hash_bytes(0, key, key_size);
	struct dict_entry **slot;

	if (2 * dict->count >= dict->capacity && grow(dict))
		return NULL;
	slot = find_slot(dict, hash, key, key_size);
	if (created)
		*created = !*slot;
	if (*slot)
		return (*slot)->data;

	*slot = arena_allocate(&dict->entries, entry_size(key_size, value_size));
	if (!*slot)
		return NULL;
	**slot =
		(struct dict_entry){ .hash = hash, .key_size = key_size, .value_size = value_size };
	memcpy(entry_key(*slot), key, key_size);
	dict->count++;
	return (*slot)->data;
}

const void *dict_key(const void *value)
{
	return entry_key((void *)((char *)value - offsetof(struct dict_entry, data)));
}

void dict_clear(struct dict *dict, void (*release)(void *value))
{
	if (release)
		for_each_entry(entry, dict)
			release(entry->data);
	arena_clear(&dict->entries);
	free(dict->slots);
	*dict = (struct dict){};
}
