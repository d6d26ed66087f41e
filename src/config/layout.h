/* SPDX-License-Identifier: MIT */
/* Dividing a memory budget among the maps. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

#define DEFAULT_MEMORY_PER_CPU (4 * MIB)
#define DEFAULT_MEMORY_CAP     (256 * MIB)

/* In a larger ring, the 24-bit ref in a frame could not reach its file's record. */
#define MAX_MEMORY_PER_CPU (128 * MIB)

/* Room for 4,096 live cgroups, for their ancestors, and for some that have been removed. */
#define DEFAULT_CGROUPS 5120

#define DEFAULT_POOL (16 * MIB)
#define MIN_POOL     (256 * KIB)
#define MAX_POOL     (1024 * MIB)

/* The entries of the private maps. A count can be 0, for which the loader must create one entry. */
struct map_entries {
	__u64 cache, slots, counters, scratch, baselines, rates;
	__u64 catalog, rule_caches, modules, processes;
	__u64 history, run_delays;
};

struct map_entries layout_entries(const struct perfpin_layout *layout);

/* Returns DEFAULT_POOL, but at most a quarter of a given budget; or 0 if libc's table would not
 * fit. */
__u32 layout_default_pool_words(__u64 budget);

/* Returns DEFAULT_CGROUPS, or as many as fit in a quarter of a given budget, which may be none. */
__u32 layout_default_cgroups(struct perfpin_layout layout, __u64 budget, size_t page_size);

/* Both take a layout in which banks, events, counters, cgroups and pool_words are set. */
__u64 layout_least_memory(const struct perfpin_layout *layout, size_t page_size);

/* Sizes the rings. A budget of 0 selects the default. Returns -ENOSPC if it is too small. */
int layout_plan(__u64 budget, size_t page_size, struct perfpin_layout *layout);

/* Sizes each bank's rings and cache for that many blocks, or for the fewest that work. */
void layout_set_blocks(struct perfpin_layout *layout, __u32 blocks);

/* The part of a monitor's memory that the history of its cgroups takes. */
__u64 layout_history_memory(const struct perfpin_layout *layout, size_t page_size);

/* The memory of the maps that a store of this layout does not share with its monitor. */
__u64 layout_store_memory(const struct perfpin_layout *layout, size_t page_size);
