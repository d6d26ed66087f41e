// SPDX-License-Identifier: MIT
#include "loader/layout.h"

#include "bpf/private.h"
#include "reader/pins.h"

/*
 * A bank grows in steps: a block of the profile, its share of the flight recorder, and enough
 * cache for the records that can be in the reusable part.
 */
#define SLOTS_PER_BLOCK 56
#define SETS_PER_BLOCK	6

/* With fewer, one deep stack could fill the reusable part. */
#define MIN_BLOCKS 8

#define FEWEST_CGROUPS 32

/* An element of the kernel's, and up to two buckets. */
#define HASH_ENTRY_SIZE 96

/* The kernel's own header, and the rounding to pages. */
static __u64 map_size(__u64 data, size_t page_size)
{
	return roundup(data, page_size) + page_size;
}

struct map_entries layout_entries(const struct perfpin_layout *layout)
{
	const __u64 banks = layout->banks, slots = layout->cgroups + 1ULL;

	return (struct map_entries){
		.profile = banks * layout->profile_blocks,
		.samples = banks * layout->sample_slots,
		.cache = banks * layout->cache_sets,
		.slots = slots,
		.counters = banks * layout->counters,
		.scratch = banks + (layout->cgroups != 0),
		.baselines = banks * (layout->events + 1) * layout->counters,
		.rates = slots * layout->counters,
	};
}

static __u64 memory_of(const struct perfpin_layout *layout, size_t page_size)
{
	const struct map_entries entries = layout_entries(layout);
	const __u64 banks = layout->banks;
	const __u64 pinned[] = {
		sizeof(struct perfpin_meta),
		sizeof(struct perfpin_census),
		sizeof(struct control),
		banks * sizeof(struct perfpin_health),
		banks * sizeof(struct writer),
		banks * sizeof(void *), /* notices */
		entries.profile * PERFPIN_BLOCK_SIZE,
		entries.samples * sizeof(struct perfpin_sample),
		delta_entries(layout) * sizeof(__u64),
		entries.cache * sizeof(struct cache_set),
		entries.slots * sizeof(struct perfpin_cgroup_slot),
		entries.slots * sizeof(struct place),
		(entries.slots * KEYS_PER_PLACE + banks) * HASH_ENTRY_SIZE,
	};
	const __u64 of_a_generation[] = {
		sizeof(struct sampler_settings),
		entries.scratch * SCRATCH_SIZE,
		/* Small maps that nobody maps share pages. */
		sizeof(struct hints) + banks * sizeof(struct tenancy) +
			entries.rates * sizeof(__u64) +
			entries.baselines * sizeof(struct baseline) +
			entries.counters * sizeof(void *),
	};
	__u64 total = 0;

	for_each_row(size, pinned)
		total += map_size(*size, page_size);
	/* During an upgrade two sets of programs are loaded. */
	for_each_row(size, of_a_generation)
		total += 2 * map_size(*size, page_size);
	return total;
}

static struct perfpin_layout with_blocks(struct perfpin_layout layout, __u32 blocks,
					 size_t page_size)
{
	layout.profile_blocks = blocks;
	layout.sample_slots = blocks * SLOTS_PER_BLOCK;
	layout.cache_sets = blocks * SETS_PER_BLOCK;
	layout.memory_bytes = memory_of(&layout, page_size);
	return layout;
}

__u64 layout_least_memory(const struct perfpin_layout *layout, size_t page_size)
{
	return with_blocks(*layout, MIN_BLOCKS, page_size).memory_bytes;
}

/* What the cgroups' table adds to a layout. */
static __u64 table_memory(struct perfpin_layout layout, size_t page_size)
{
	__u64 with = layout_least_memory(&layout, page_size);

	layout.cgroups = 0;
	return with - layout_least_memory(&layout, page_size);
}

__u32 layout_default_cgroups(struct perfpin_layout layout, __u64 budget, size_t page_size)
{
	layout.cgroups = DEFAULT_CGROUPS;
	while (budget && layout.cgroups > FEWEST_CGROUPS &&
	       table_memory(layout, page_size) > budget / 3)
		layout.cgroups = MAX(layout.cgroups * 7 / 8, FEWEST_CGROUPS);
	return layout.cgroups;
}

int layout_plan(__u64 budget, size_t page_size, struct perfpin_layout *layout)
{
	__u64 least = layout_least_memory(layout, page_size), banks = layout->banks, blocks;
	__u64 table = table_memory(*layout, page_size);
	__u64 slot_size = sizeof(struct perfpin_sample) + delta_words(layout) * sizeof(__u64);
	__u64 step_size = PERFPIN_BLOCK_SIZE + SLOTS_PER_BLOCK * slot_size +
			  SETS_PER_BLOCK * sizeof(struct cache_set);

	if (!budget)
		budget =
			MAX(MIN(banks * DEFAULT_MEMORY_PER_CPU, DEFAULT_MEMORY_CAP) + table, least);
	if (!banks || budget < least)
		return -ENOSPC;
	blocks = MIN((budget - table) / banks, MAX_MEMORY_PER_CPU) / step_size;
	/* An array's index has 32 bits. */
	blocks = MIN(blocks, UINT32_MAX / banks / SLOTS_PER_BLOCK / (1 + layout->counters));
	while (with_blocks(*layout, blocks, page_size).memory_bytes > budget)
		blocks--;
	*layout = with_blocks(*layout, blocks, page_size);
	return 0;
}
