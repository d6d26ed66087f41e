/* SPDX-License-Identifier: MIT */
/* A hash table with byte strings as keys. Values never move. A zeroed struct dict is empty. */
#pragma once

#include "base/arena.h"

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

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

/* Returns the table's own copy of the key of one of its values. */
const void *dict_key(const void *value);

/* A quick hash of two words, for tables that are never stored. */
static inline __u32 hash_pair(__u64 first, __u64 second)
{
	const __u64 mixed = (first * HASH_MULTIPLIER >> 16) + second;

	return mixed * HASH_MULTIPLIER >> 32;
}

/* Snapshots store this hash, so the function must not change. */
__u64 hash_bytes(__u64 seed, const void *data, size_t size);

/* Frees everything, after calling release, if not NULL, on each value. */
void dict_clear(struct dict *dict, void (*release)(void *value));
