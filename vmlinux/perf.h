/* SPDX-License-Identifier: MIT */
/* The fields that the kernel throttles a perf event by. */
#pragma once

#include "types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hw_perf_event___throttle {
	__u64 interrupts_seq; /* the CPU's count of ticks at the event's latest sample */
	__u64 interrupts;     /* the samples since that tick, or MAX_INTERRUPTS */
};

struct perf_event___throttle {
	struct hw_perf_event___throttle hw;
};

#pragma clang attribute pop
