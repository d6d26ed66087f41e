/* SPDX-License-Identifier: MIT */
/*
 * Each CPU's bank has two rings that overwrite their oldest data: one of records, and one of single
 * samples. A cache finds a record again by its key.
 *
 * A bank has one writer at a time, and so needs no lock: see sample/nesting.h. Functions return a
 * record's position, or 0, which no record has.
 */
#pragma once

#include "core/state.h"

#define BLOCK_WORDS   (PERFPIN_BLOCK_SIZE / 8)
#define WAY_TAG_SHIFT 48
#define WAY_WORD_MASK ((1ULL << WAY_TAG_SHIFT) - 1)

/* The size of a file or cgroup record is not known until its path has been read. */
#define HEADER_KEY(word) ((word) >> 16)

static __always_inline __u64 profile_size(void)
{
	return (__u64)settings.layout.profile_blocks * PERFPIN_BLOCK_SIZE;
}

static __always_inline __u64 ring_horizon(const struct writer *writer)
{
	__u64 reach = profile_size() / PERFPIN_REUSE_DIVISOR;

	return writer->profile_head > reach ? writer->profile_head - reach : 1;
}

static __always_inline __u32 ring_ref(__u64 position)
{
	return position / 8;
}

static __always_inline __u64 record_header(__u16 type, __u64 size, __u64 value)
{
	return value << 32 | (__u64)type << 16 | size;
}

/* position must be less than a lap behind the head, so that no division is needed. */
static __always_inline struct perfpin_block *ring_block(const struct sample *sample,
							const struct writer *writer, __u64 position)
{
	__u64 offset = position - writer->profile_lap;

	if (position < writer->profile_lap)
		offset += profile_size();
	return array_at(&profile, sample->bank * settings.layout.profile_blocks +
					  offset / PERFPIN_BLOCK_SIZE);
}

static __always_inline __u64 *block_word(struct perfpin_block *block, __u64 position, __u64 index)
{
	return &block->words[bounded(position / 8 + index, BLOCK_WORDS)];
}

static __always_inline __u64 hash_add(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

/* Only the high bits of the result are well mixed. */
static __always_inline __u64 key_hash(const __u64 *key, __u32 words)
{
	__u64 hash = HEADER_KEY(key[0]) * HASH_MULTIPLIER;

	for (__u32 i = 1; i < RECORD_WORDS && i < words; i++)
		hash = (hash + key[i]) * HASH_MULTIPLIER;
	return (hash ^ hash >> 32) * HASH_MULTIPLIER;
}

static __always_inline struct cache_set *cache_set(const struct sample *sample, __u64 hash)
{
	__u64 sets = settings.layout.cache_sets;

	return array_at(&cache, sample->bank * sets + ((__u32)(hash >> 16) * sets >> 32));
}

/* Returns bytes. The arithmetic is modular, so it stays right when positions outgrow 48 bits. */
static __always_inline __u64 way_age(const struct writer *writer, __u64 way)
{
	return ((writer->profile_head / 8 - way) & WAY_WORD_MASK) * 8;
}

/* Returns the position of a record above the horizon whose hash has the same tag, or 0. */
static __always_inline __u64 cache_find(const struct sample *sample, const struct writer *writer,
					__u64 hash)
{
	struct cache_set *set = cache_set(sample, hash);
	__u64 position, way = 0;

	if (!set)
		return 0;
	for (__u32 i = 0; i < CACHE_WAYS; i++)
		if ((set->ways[i] ^ hash) >> WAY_TAG_SHIFT == 0 && !way)
			way = set->ways[i];
	position = writer->profile_head - way_age(writer, way);
	return way && position >= sample->horizon && position < writer->profile_head ? position : 0;
}

/* Finds a record above the horizon that begins with these words. The whole key is compared. */
static __always_inline __u64 ring_find(const struct sample *sample, const struct writer *writer,
				       const __u64 *key, __u32 words, __u64 hash)
{
	const __u64 position = cache_find(sample, writer, hash);
	struct perfpin_block *block;
	__u64 difference;

	if (!position || !(block = ring_block(sample, writer, position)))
		return 0;
	difference = HEADER_KEY(*block_word(block, position, 0) ^ key[0]);
	for (__u32 i = 1; i < RECORD_WORDS && i < words; i++)
		difference |= *block_word(block, position, i) ^ key[i];
	return difference ? 0 : position;
}

/* Replaces the way with the same tag, so that tags stay unique in a set, or else the oldest. */
static __always_inline void cache_insert(const struct sample *sample, const struct writer *writer,
					 __u64 hash, __u64 position)
{
	struct cache_set *set = cache_set(sample, hash);
	__u64 victim = 0, oldest = 0;

	if (!set)
		return;
	for (__u32 i = 0; i < CACHE_WAYS; i++) {
		__u64 age = way_age(writer, set->ways[i]);

		if ((set->ways[i] ^ hash) >> WAY_TAG_SHIFT == 0)
			age = ~0ULL;
		if (age > oldest) {
			oldest = age;
			victim = i;
		}
	}
	set->ways[bounded(victim, CACHE_WAYS)] =
		(hash & ~WAY_WORD_MASK) | (position / 8 & WAY_WORD_MASK);
}

static __always_inline struct perfpin_block *ring_open_block(const struct sample *sample,
							     struct writer *writer)
{
	__u64 position = writer->profile_head;
	struct perfpin_block *block;

	if (position % PERFPIN_BLOCK_SIZE) {
		block = ring_block(sample, writer, position);
		if (!block)
			return NULL;
		*block_word(block, position, 0) = record_header(PERFPIN_RECORD_END, 0, 0);
		position = (position | (PERFPIN_BLOCK_SIZE - 1)) + 1;
	}
	if (position - writer->profile_lap >= profile_size())
		writer->profile_lap = position;
	block = ring_block(sample, writer, position);
	if (!block)
		return NULL;

	/* Paired with block_holds(): a reader sees the new position before any data changes. */
	ordered_store(&block->header.position, position);
	block->header.time_ns = sample->time_ns;
	block->header.stored = writer->samples_head;
	writer->profile_head = position + sizeof(block->header);
	return block;
}

/* Stores a record, overwriting the oldest block if it needs room. Returns 0 or -1. */
__global int ring_append(struct sample *sample, const union draft *draft, __u64 hash)
{
	struct perfpin_health *account;
	struct perfpin_block *block;
	struct writer *writer;
	__u64 position, room;

	if (!sample || !draft)
		return -1;
	writer = array_at(&writers, sample->bank);
	account = array_at(&health, sample->bank);
	if (!writer || !account)
		return -1;

	room = -writer->profile_head % PERFPIN_BLOCK_SIZE;
	if (room < draft->header.size)
		block = ring_open_block(sample, writer);
	else
		block = ring_block(sample, writer, writer->profile_head);
	if (!block)
		return -1;

	position = writer->profile_head;
	for (__u32 i = 0; i < RECORD_WORDS && i < draft->header.size / 8; i++)
		*block_word(block, position, i) = draft->words[i];
	writer->profile_head = position + draft->header.size;
	cache_insert(sample, writer, hash, position);

	/* Paired with the acquire in profile_head() in the reader: records below are complete. */
	ordered_store(&account->profile_head, writer->profile_head);
	return 0;
}

/* A global function cannot return 64 bits on 6.1, so the position is worked out here. */
static __always_inline __u64 ring_store(struct sample *sample, const struct writer *writer,
					const union draft *draft, __u64 hash)
{
	return ring_append(sample, draft, hash) ? 0 : writer->profile_head - draft->header.size;
}

/* Finds or appends a record that has been built in full. */
static __always_inline __u64 ring_intern(struct sample *sample, const struct writer *writer,
					 const union draft *draft, __u32 key_words)
{
	__u64 hash = key_hash(draft->words, key_words);
	__u64 position = ring_find(sample, writer, draft->words, key_words, hash);

	return position ?: ring_store(sample, writer, draft, hash);
}

static __always_inline struct perfpin_sample *recorder_reserve(const struct sample *sample,
							       const struct writer *writer)
{
	return array_at(&samples,
			sample->bank * settings.layout.sample_slots + writer->samples_slot);
}

static __always_inline void recorder_publish(struct writer *writer, struct perfpin_health *account)
{
	if (++writer->samples_slot >= settings.layout.sample_slots)
		writer->samples_slot = 0;
	/* Paired with samples_head() in the reader, before and after it copies slots. */
	ordered_store(&account->stored, ++writer->samples_head);
}
