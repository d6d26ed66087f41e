/* SPDX-License-Identifier: MIT */
/* What a wait adds to its count record and to its sample. See details.h. */
#pragma once

#include "core/wait_state.h"
#include "store/functions.h"

#define DETAILS_SIZE (sizeof(struct perfpin_wait_record) - sizeof(struct perfpin_count_record))

/* Indices of words in a record. The details up to first_ns are part of its key. */
#define WAIT_WORD(field) (offsetof(struct perfpin_wait_record, field) / 8)

static __always_inline __u64 details_draft(struct scratch *s, __u64 hash)
{
	const struct absence *absence = array_at(&absences, s->sample.bank);
	const __u64 *words;

	if (!absence)
		return hash;
	words = (const __u64 *)&absence->record;
	for (__u32 i = WAIT_WORD(state); i <= WAIT_WORD(last_ns); i++)
		s->builder.draft.words[i] = words[i];
	for (__u32 i = WAIT_WORD(state); i < WAIT_WORD(first_ns); i++)
		hash = hash_add(hash, words[i]);
	return hash * HASH_MULTIPLIER;
}

static __always_inline bool details_match(const struct scratch *s, struct perfpin_block *block,
					  __u64 position)
{
	__u64 difference = 0;

	for (__u32 i = WAIT_WORD(state); i < WAIT_WORD(first_ns); i++)
		difference |= *block_word(block, position, i) ^ s->builder.draft.words[i];
	return !difference;
}

static __always_inline void details_add(const struct scratch *s, struct perfpin_block *block,
					__u64 position)
{
	for (__u32 i = WAIT_WORD(first_ns); i <= WAIT_WORD(last_ns); i++)
		*block_word(block, position, i) += s->builder.draft.words[i];
}

static __always_inline void details_sample(const struct scratch *s, struct perfpin_sample *sample)
{
	const struct absence *absence = array_at(&absences, s->sample.bank);

	if (absence)
		((struct perfpin_wait_sample *)sample)->delay_us = absence->delay_us;
}
