// SPDX-License-Identifier: MIT
/* Looking for frames of JIT code without decoding the stacks that they are in. */
#include "reader/private.h"

static bool is_jit_frame(__u64 word)
{
	return word >> PERFPIN_FRAME_KIND_SHIFT == PERFPIN_FRAME_ANON;
}

static bool record_has_jit_frame(const union record *record)
{
	if (record->header.type == PERFPIN_RECORD_COUNT)
		return record->header.size >= sizeof(record->count) &&
		       is_jit_frame(record->count.user_leaf);
	if (record->header.type != PERFPIN_RECORD_CALLERS &&
	    record->header.type != PERFPIN_RECORD_OUTER_CALLERS)
		return false;
	for (size_t i = 1; i < record->header.size / sizeof(__u64); i++)
		if (is_jit_frame(record->words[i]))
			return true;
	return false;
}

static bool block_has_jit_frame(const struct perfpin_reader *reader, __u32 bank, __u64 start,
				__u64 head)
{
	const __u64 end = MIN(start + PERFPIN_BLOCK_SIZE, head);
	union record record;

	for (__u64 position = start + sizeof(struct perfpin_block_header);
	     position < end && !ring_read_record(reader, bank, position, &record);
	     position += record.header.size)
		if (record_has_jit_frame(&record))
			return true;
	return false;
}

static bool bank_has_jit_frame(const struct perfpin_reader *reader, __u32 bank)
{
	const __u64 head = profile_head(reader, bank), opened = howmany(head, PERFPIN_BLOCK_SIZE);

	for (__u64 i = 1; i <= MIN(opened, reader->layout.profile_blocks); i++)
		if (block_has_jit_frame(reader, bank, (opened - i) * PERFPIN_BLOCK_SIZE, head))
			return true;
	return false;
}

bool snapshot_has_unnamed_jit_frame(const struct snapshot *snapshot)
{
	const struct snapshot_frame *frames = SECTION(snapshot, FRAMES, struct snapshot_frame);

	for (__u32 i = 0; i < COUNT_OF(snapshot, FRAMES); i++)
		if (frames[i].kind == PERFPIN_FRAME_ANON && !frames[i].symbol)
			return true;
	return false;
}

bool reader_may_have_jit_frames(const struct perfpin_reader *reader, __u64 from_ns)
{
	if (reader->snapshot)
		return snapshot_has_unnamed_jit_frame(reader->snapshot);
	/* Counts refer to older records. For a part of a ring, decoding its counts is quicker. */
	for (__u32 bank = 0; bank < reader->layout.banks; bank++)
		if (from_ns > profile_since(reader, bank) || bank_has_jit_frame(reader, bank))
			return true;
	return false;
}
