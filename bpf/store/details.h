/* SPDX-License-Identifier: MIT */
/*
 * A store can put details of its own in each count record, after the weight. Its object then
 * defines STORE_DETAILS as the name of a header with what follows.
 */
#pragma once

#include "store/ring.h"

#ifdef STORE_DETAILS
#include STORE_DETAILS
#else

#define DETAILS_SIZE 0

/* Writes the details in the draft. Returns the record's hash with theirs. */
static __always_inline __u64 details_draft(struct scratch *s, __u64 hash)
{
	return hash;
}

/* Whether the sample may be counted in this record, whose key is otherwise the draft's. */
static __always_inline bool details_match(const struct scratch *s, struct perfpin_block *block,
					  __u64 position)
{
	return true;
}

/* Counts the sample in that record's details. */
static __always_inline void details_add(const struct scratch *s, struct perfpin_block *block,
					__u64 position)
{
}

/* Finishes the sample's slot in the flight recorder. */
static __always_inline void details_sample(const struct scratch *s, struct perfpin_sample *sample)
{
}

#endif
