/* SPDX-License-Identifier: MIT */
/* Dividing a memory budget among the maps. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

#define DEFAULT_MEMORY_PER_CPU (4 * MIB)
#define DEFAULT_MEMORY_CAP     (256 * MIB)

/* Beyond this, the 24 bits of a frame could not reach its file's record. */
#define MAX_MEMORY_PER_CPU (128 * MIB)

/* Both take a layout in which banks, events and counters are set. */
__u64 layout_least_memory(const struct perfpin_layout *layout, size_t page_size);

/* Fills in the rest. budget 0 selects the default. -ENOSPC if it is too small. */
int layout_plan(__u64 budget, size_t page_size, struct perfpin_layout *layout);
