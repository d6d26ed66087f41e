/* SPDX-License-Identifier: MIT */
/* The upkeep that each sampled binary needs once. */
#pragma once

#include <perfpin/perfpin.h>

/* Caches the functions of every file in a window from since_ns on. Warns if the cache is at fault. */
void binaries_sync(struct perfpin_reader *reader, __u64 since_ns);
