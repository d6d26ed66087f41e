/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/types.h>

/* xorshift64*, with a fixed seed in each test: a failure can be run again. */
static inline __u64 next_random(__u64 *seed)
{
	*seed ^= *seed >> 12;
	*seed ^= *seed << 25;
	*seed ^= *seed >> 27;
	return *seed * 0x2545f4914f6cdd1dULL >> 8;
}
