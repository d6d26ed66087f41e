/* SPDX-License-Identifier: MIT */
/* A hash table with byte strings as keys. Values never move. A zeroed struct dict is empty. */
#pragma once

#include "base/arena.h"

struct dict {
	struct dict_entry **slots;
	struct arena entries;
	size_t capacity;
	size_t count;
};

/*
 * Returns the value of key, or NULL when out of memory. A new value is value_size zero bytes, and
 * sets *created if that is not NULL.
 */
void *dict_get(struct dict *dict, const void *key, size_t key_size, size_t value_size,
	       bool *created);

/* Returns NULL if the key is missing. */
void *dict_find(const struct dict *dict, const void *key, size_t key_size);

/* Snapshots store this hash, so the function must not change. */
__u64 hash_bytes(__u64 seed, const void *data, size_t size);

/* Frees everything, after calling release, if not NULL, on each value. */
void dict_clear(struct dict *dict, void (*release)(void *value));
