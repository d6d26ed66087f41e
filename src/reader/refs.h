/* SPDX-License-Identifier: MIT */
/* Following the refs between the records of a profile ring. */
#pragma once

#include "reader/private.h"

#define REF_BITS    32
#define LOW_BITS(n) ((1ULL << (n)) - 1)

struct ring_position {
	struct perfpin_reader *reader;
	__u32 bank;
	__u64 position;
};

static inline struct ring_position follow(struct ring_position from, __u64 ref, unsigned int bits)
{
	from.position -= ((from.position / 8 - ref) & LOW_BITS(bits)) * 8;
	return from;
}

static inline int read_typed(struct ring_position at, __u16 type, size_t least_size,
			     union record *ret)
{
	int err = ring_read_record(at.reader, at.bank, at.position, ret);

	if (!err && (ret->header.type != type || ret->header.size < least_size))
		return -ESTALE;
	return err;
}

static inline size_t runtime_link_size(const union record *count)
{
	return count->count.reserved ? sizeof(struct perfpin_runtime_link) : 0;
}

/* runtime_frames.c. Call it once the entry has its user stack. */
int decode_runtime_stack(struct ring_position count, const union record *record);
