// SPDX-License-Identifier: MIT
#include "loader/layout.h"

#include "bpf/private.h"

/*
 * A bank grows in steps: a block of the profile, its share of the flight recorder, and enough
 * cache for the records that can be in the reusable part.
 */
#define SLOTS_PER_BLOCK 56
#define SETS_PER_BLOCK	6
#define STEP_SIZE                                                               \
	(PERFPIN_BLOCK_SIZE + SLOTS_PER_BLOCK * sizeof(struct perfpin_sample) + \
	 SETS_PER_BLOCK * sizeof(struct cache_set))

/* With fewer, one deep stack could fill the reusable part. */
#define MIN_BLOCKS 8

/* The kernel's own header, and the rounding to pages. */
static __u64 map_size(__u64 data, size_t page_size)
{
	return roundup(data, page_size) + page_size;
}

static __u64 memory_of(__u64 banks, __u64 blocks, size_t page_size)
{
	const __u64 pinned[] = {
		sizeof(struct perfpin_meta),
		sizeof(struct control),
		banks * sizeof(struct perfpin_health),
		banks * sizeof(struct writer),
		banks * blocks * PERFPIN_BLOCK_SIZE,
		banks * blocks * SLOTS_PER_BLOCK * sizeof(struct perfpin_sample),
		banks * blocks * SETS_PER_BLOCK * sizeof(struct cache_set),
	};
	/* Twice: during an upgrade two sets of programs are loaded. */
	__u64 total = 2 * (map_size(banks * SCRATCH_SIZE, page_size) +
			   map_size(sizeof(struct sampler_settings), page_size));

	for_each_row(size, pinned)
		total += map_size(*size, page_size);
	return total;
}

__u64 layout_least_memory(__u32 banks, size_t page_size)
{
	return memory_of(banks, MIN_BLOCKS, page_size);
}

int layout_plan(__u64 budget, __u32 banks, size_t page_size, struct perfpin_layout *ret)
{
	__u64 least = layout_least_memory(banks, page_size), blocks;

	if (!budget)
		budget = MAX(MIN(banks * DEFAULT_MEMORY_PER_CPU, DEFAULT_MEMORY_CAP), least);
	if (!banks || budget < least)
		return -ENOSPC;
	blocks = MIN(budget / banks, MAX_MEMORY_PER_CPU) / STEP_SIZE;
	while (memory_of(banks, blocks, page_size) > budget)
		blocks--;
	*ret = (struct perfpin_layout){
		.memory_bytes = memory_of(banks, blocks, page_size),
		.banks = banks,
		.profile_blocks = blocks,
		.sample_slots = blocks * SLOTS_PER_BLOCK,
		.cache_sets = blocks * SETS_PER_BLOCK,
	};
	return 0;
}
