// SPDX-License-Identifier: MIT
/* Copying out of the rings while their writer runs. Each function copies, and then checks the copy.
 */
#include "reader/private.h"

__u64 profile_head(const struct perfpin_reader *reader, __u32 bank)
{
	/* Paired with the xchg in ring_append(): records below the head are complete. */
	return __atomic_load_n(&shared_health(reader, bank)->profile_head, __ATOMIC_ACQUIRE);
}

__u64 samples_head(const struct perfpin_reader *reader, __u32 bank)
{
	/* Paired with the xchg in recorder_publish(): slots below the head are complete. */
	return __atomic_load_n(&shared_health(reader, bank)->stored, __ATOMIC_ACQUIRE);
}

static const struct perfpin_block *block_at(const struct perfpin_reader *reader, __u32 bank,
					    __u64 position)
{
	const struct perfpin_block *blocks = reader->maps[PERFPIN_MAP_PROFILE].base;
	__u64 count = reader->layout.profile_blocks;

	if (position & THREAD_POSITIONS && reader->threads.ring)
		return &reader->threads.ring[position / PERFPIN_BLOCK_SIZE % PERFPIN_THREAD_BLOCKS];
	return &blocks[bank * count + position / PERFPIN_BLOCK_SIZE % count];
}

/* Call after a copy. This reads the block's header, to leave the head's cache line to the writer. */
static bool block_holds(const struct perfpin_block *block, __u64 position)
{
	/* Finish the copy first. Paired with the xchg in ring_open_block(). */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(&block->header.position, __ATOMIC_RELAXED) ==
	       position - position % PERFPIN_BLOCK_SIZE;
}

int ring_read_block_header(const struct perfpin_reader *reader, __u32 bank, __u64 position,
			   struct perfpin_block_header *ret)
{
	const struct perfpin_block *block = block_at(reader, bank, position);

	copy_words(ret, &block->header, sizeof(*ret));
	return block_holds(block, position) ? 0 : -ESTALE;
}

int ring_read_record(const struct perfpin_reader *reader, __u32 bank, __u64 position,
		     union record *ret)
{
	const struct perfpin_block *block = block_at(reader, bank, position);
	size_t offset = position % PERFPIN_BLOCK_SIZE, size;

	if (offset % 8 || offset < sizeof(block->header))
		return -ESTALE;
	copy_words(ret, &block->words[offset / 8], sizeof(ret->header));
	size = ret->header.size;
	if (size < sizeof(ret->header) || size % 8 || size > sizeof(*ret) ||
	    offset + size > PERFPIN_BLOCK_SIZE)
		return -ESTALE;
	copy_words(&ret->words[1], &block->words[offset / 8 + 1], size - sizeof(ret->header));
	return block_holds(block, position) ? 0 : -ESTALE;
}

/* The head's slot may be half written, so the sample from one lap earlier is already lost. */
static __u64 oldest_sample(const struct perfpin_reader *reader, __u32 bank)
{
	__u64 head = samples_head(reader, bank), slots = reader->layout.sample_slots;

	return head < slots ? 0 : head - slots + 1;
}

size_t ring_read_samples(const struct perfpin_reader *reader, __u32 bank, __u64 *position,
			 __u64 end, struct perfpin_sample *samples, size_t count)
{
	const struct perfpin_sample *ring = reader->maps[PERFPIN_MAP_SAMPLES].base;
	__u64 slots = reader->layout.sample_slots;

	while (*position < end) {
		size_t copied = MIN(count, end - *position), torn;
		__u64 oldest;

		for (size_t i = 0; i < copied; i++)
			copy_words(&samples[i], &ring[bank * slots + (*position + i) % slots],
				   sizeof(*samples));
		/* Finish the copy before looking: what the writer has lapped since may be torn. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		oldest = MIN(oldest_sample(reader, bank), end);
		torn = oldest > *position ? oldest - *position : 0;
		*position += torn;
		if (torn < copied) {
			memmove(samples, samples + torn, (copied - torn) * sizeof(*samples));
			return copied - torn;
		}
	}
	return 0;
}

int ring_read_deltas(const struct perfpin_reader *reader, __u32 bank, __u64 position,
		     struct perfpin_deltas *ret)
{
	const __u64 *ring = reader->maps[PERFPIN_MAP_DELTAS].base;
	__u64 slots = reader->layout.sample_slots, words = delta_words(&reader->layout);

	copy_words(ret, &ring[(bank * slots + position % slots) * words], words * sizeof(*ring));
	/* This ring shares the head of the samples, and is checked in the same way. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return position >= oldest_sample(reader, bank) ? 0 : -ESTALE;
}
