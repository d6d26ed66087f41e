/* SPDX-License-Identifier: MIT */
/* Dividing a memory budget among the maps. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

#define DEFAULT_MEMORY_PER_CPU (4 * MIB)
#define DEFAULT_MEMORY_CAP     (256 * MIB)

/* Beyond this, the 24 bits of a frame could not reach its file's record. */
#define MAX_MEMORY_PER_CPU (128 * MIB)

/* 4,096 that are alive, and their ancestors and some that have been removed. */
#define DEFAULT_CGROUPS 5120

#define DEFAULT_POOL (16 * MIB)
#define MIN_POOL     (256 * KIB)
#define MAX_POOL     (1024 * MIB)

/* Of the private maps whose size is not plain to see. Some can be 0, which the kernel refuses. */
struct map_entries {
	__u64 cache, slots, counters, scratch, baselines, rates;
	__u64 catalog, rule_caches, modules, processes;
};

struct map_entries layout_entries(const struct perfpin_layout *layout);

/* DEFAULT_POOL, or a quarter of a budget that is not 0; none if that would not hold libc's table. */
__u32 layout_default_pool_words(__u64 budget);

/* DEFAULT_CGROUPS, or as many as fit in a quarter of a budget that is not 0, which may be none. */
__u32 layout_default_cgroups(struct perfpin_layout layout, __u64 budget, size_t page_size);

/* Both take a layout in which banks, events, counters, cgroups and pool_words are set. */
__u64 layout_least_memory(const struct perfpin_layout *layout, size_t page_size);

/* Fills in the rest. budget 0 selects the default. -ENOSPC if it is too small. */
int layout_plan(__u64 budget, size_t page_size, struct perfpin_layout *layout);
