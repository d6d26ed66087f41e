// SPDX-License-Identifier: MIT
#include "config/layout.h"

#include "bpf/shared/history.h"
#include "bpf/shared/private.h"
#include "bpf/shared/synced_files.h"
#include "reader/stores.h"

/*
 * A bank grows in steps: a block of the profile, its share of the flight recorder, and enough
 * cache for the records that can be in the reusable part.
 */
#define SLOTS_PER_BLOCK 56
#define SETS_PER_BLOCK	6

/* With fewer blocks, one deep stack could fill the part of the ring whose records are reused. */
#define MIN_BLOCKS 8

/* The cgroups' history grows with the rings, and has room for two windows of a full table. */
#define ROWS_PER_BLOCK 2
#define ROWS_PER_SLOT  2

#define FEWEST_RUN_DELAYS 256

#define FEWEST_CGROUPS	     16
#define MOST_KNOWN_PROCESSES 256
#define FEW_MODULES	     64

/* The kernel's element of a hash map, and up to two buckets. */
#define HASH_ENTRY_SIZE 96

/* What the kernel adds to a map that is not mapped. */
#define MAP_HEADER_SIZE 512

/* At most this many of the sampler's maps are in a store's object too, with one unused entry. */
#define IDLE_MAPS 8

/* How many processes a CPU remembers: a power of two, which takes up to a twentieth of a bank. */
static __u64 known_processes(const struct perfpin_layout *layout)
{
	__u64 count = MOST_KNOWN_PROCESSES;

	while (count > 1 && count > layout->profile_blocks / 2)
		count /= 2;
	return count;
}

struct map_entries layout_entries(const struct perfpin_layout *layout)
{
	const __u64 banks = layout->banks, slots = layout->cgroups + 1ULL;

	return (struct map_entries){
		.cache = banks * layout->cache_sets,
		.slots = slots,
		.history = banks * layout->profile_blocks * ROWS_PER_BLOCK + slots * ROWS_PER_SLOT,
		.run_delays = MAX(slots, FEWEST_RUN_DELAYS),
		.counters = banks * layout->counters,
		.scratch = banks + (layout->cgroups != 0),
		.baselines = banks * (layout->events + 1) * layout->counters,
		.rates = slots * layout->counters,
		.catalog = layout->pool_words ?
				   1 + CATALOG_SETS(layout->pool_words) * CATALOG_WAYS :
				   0,
		.rule_caches = layout->pool_words ? banks : 0,
		.processes = banks * known_processes(layout),
		.modules = layout->pool_words || layout->cgroups ? MAX_MODULES : FEW_MODULES,
	};
}

/* An mmapable map takes whole pages, and one more for its header. */
static __u64 memory_if_mapped(__u64 size, size_t page_size)
{
	return size ? roundup(size, page_size) + page_size : MAP_HEADER_SIZE;
}

__u64 layout_history_memory(const struct perfpin_layout *layout, size_t page_size)
{
	const struct map_entries entries = layout_entries(layout);

	if (!layout->cgroups)
		return 0;
	return memory_if_mapped(entries.slots * sizeof(struct perfpin_cgroup_stats), page_size) +
	       memory_if_mapped(sizeof(struct perfpin_history_info), page_size) +
	       memory_if_mapped(entries.history * PERFPIN_HISTORY_ROW_SIZE(layout->counters),
				page_size) +
	       entries.slots * HISTORY_STATE_SIZE(layout->counters) +
	       entries.run_delays * sizeof(struct run_delay) + 3ULL * MAP_HEADER_SIZE;
}

static __u64 memory_of(const struct perfpin_layout *layout, size_t page_size)
{
	const struct map_entries entries = layout_entries(layout);
	const __u64 banks = layout->banks;
	const __u64 mapped[] = {
		sizeof(struct control),
		sizeof(struct sampler_settings),
		entries.catalog * sizeof(struct catalog_entry),
		layout->pool_words * sizeof(__u64),
		SYNCED_FILE_SETS(layout->pool_words) * sizeof(struct synced_file_set),
		entries.modules * sizeof(struct module_text),
	};
	const __u64 others[] = {
		banks * sizeof(struct writer),
		banks * sizeof(void *), /* notices */
		entries.cache * sizeof(struct cache_set),
		entries.slots * sizeof(struct slot_state),
		(entries.slots * KEYS_PER_SLOT + banks) * HASH_ENTRY_SIZE,
		entries.scratch * SCRATCH_SIZE,
		entries.rule_caches * sizeof(struct rule_cache),
		entries.processes * KNOWN_PROCESS_SIZE,
		sizeof(struct hints) + banks * sizeof(struct cpu_account),
		entries.rates * sizeof(__u64),
		entries.baselines * sizeof(struct baseline),
		entries.counters * sizeof(void *),
	};
	__u64 total = layout_history_memory(layout, page_size);

	for (int map = 0; map < SHARED_MAPS; map++) {
		const struct array_shape shape = shared_map_shape(layout, map);

		total += memory_if_mapped(shape.value_size * shape.entries, page_size);
	}
	for_each_row(size, mapped)
		total += memory_if_mapped(*size, page_size);
	for_each_row(size, others)
		total += *size + MAP_HEADER_SIZE;
	return total;
}

__u64 layout_store_memory(const struct perfpin_layout *layout, size_t page_size)
{
	const struct map_entries entries = layout_entries(layout);
	const __u64 unmapped[] = {
		layout->banks * sizeof(struct writer),
		entries.cache * sizeof(struct cache_set),
		entries.scratch * SCRATCH_SIZE,
		entries.rule_caches * sizeof(struct rule_cache),
		entries.processes * KNOWN_PROCESS_SIZE,
		sizeof(struct hints) + IDLE_MAPS * MAP_HEADER_SIZE,
	};
	__u64 total = memory_if_mapped(sizeof(struct sampler_settings), page_size);

	for_each_store_map(map) {
		const struct array_shape shape = shared_map_shape(layout, map);

		total += memory_if_mapped(shape.value_size * shape.entries, page_size);
	}
	for_each_row(size, unmapped)
		total += *size + MAP_HEADER_SIZE;
	return total;
}

void layout_set_blocks(struct perfpin_layout *layout, __u32 blocks)
{
	layout->profile_blocks = MAX(blocks, MIN_BLOCKS);
	layout->sample_slots = layout->profile_blocks * SLOTS_PER_BLOCK;
	layout->cache_sets = layout->profile_blocks * SETS_PER_BLOCK;
}

static struct perfpin_layout with_blocks(struct perfpin_layout layout, __u32 blocks,
					 size_t page_size)
{
	layout_set_blocks(&layout, blocks);
	layout.memory_bytes = memory_of(&layout, page_size);
	return layout;
}

__u64 layout_least_memory(const struct perfpin_layout *layout, size_t page_size)
{
	return with_blocks(*layout, MIN_BLOCKS, page_size).memory_bytes;
}

/* What the cgroups' table and the unwind tables add to a layout. */
static __u64 tables_memory(struct perfpin_layout layout, size_t page_size)
{
	__u64 with = layout_least_memory(&layout, page_size);

	layout.cgroups = layout.pool_words = 0;
	return with - layout_least_memory(&layout, page_size);
}

__u32 layout_default_pool_words(__u64 budget)
{
	__u64 bytes = budget ? MIN(budget / 4, DEFAULT_POOL) : DEFAULT_POOL;

	return bytes < MIN_POOL ? 0 : bytes / sizeof(__u64);
}

__u32 layout_default_cgroups(struct perfpin_layout layout, __u64 budget, size_t page_size)
{
	struct perfpin_layout alone = layout;

	alone.pool_words = 0;
	for (alone.cgroups = DEFAULT_CGROUPS; alone.cgroups >= FEWEST_CGROUPS;
	     alone.cgroups = alone.cgroups * 7 / 8) {
		layout.cgroups = alone.cgroups;
		if (!budget || (tables_memory(alone, page_size) <= budget / 4 &&
				layout_least_memory(&layout, page_size) <= budget))
			return layout.cgroups;
	}
	return 0;
}

int layout_plan(__u64 budget, size_t page_size, struct perfpin_layout *layout)
{
	__u64 least = layout_least_memory(layout, page_size), banks = layout->banks, blocks;
	__u64 table = tables_memory(*layout, page_size);
	__u64 slot_size = sizeof(struct perfpin_sample) + delta_words(layout) * sizeof(__u64);
	__u64 step_size = PERFPIN_BLOCK_SIZE + SLOTS_PER_BLOCK * slot_size +
			  SETS_PER_BLOCK * sizeof(struct cache_set);

	if (!budget) {
		budget = MIN(banks * DEFAULT_MEMORY_PER_CPU, DEFAULT_MEMORY_CAP);
		/* The cgroups' history comes on top of the rings' default. */
		if (layout->cgroups)
			budget += budget / step_size * ROWS_PER_BLOCK *
				  PERFPIN_HISTORY_ROW_SIZE(layout->counters);
		budget = MAX(budget + table, least);
	}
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
