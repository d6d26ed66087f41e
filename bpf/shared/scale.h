/* SPDX-License-Identifier: MIT */
/*
 * Scales a multiplexed counter for the time that it was off the PMU. User space compiles this too.
 */
#pragma once

#include <perfpin/abi.h>

/*
 * A counter that ran for less than 1/N of an interval is not scaled, because that would only
 * magnify noise.
 */
#define MAX_SCALE 32

#define SCALE_SHIFT 16
#define SCALE_MASK  ((1ULL << SCALE_SHIFT) - 1)

/* Laid out as struct bpf_perf_event_value, and as read() gives it. */
struct reading {
	__u64 value;
	__u64 enabled_ns;
	__u64 running_ns;
};

/*
 * Each interval is scaled by its own ratio: scaling the totals would make them fall whenever the
 * ratio improves. Differences are modular, so a counter may wrap. Returns PERFPIN_NOT_MEASURED if
 * no estimate is possible.
 */
static inline __attribute__((always_inline)) __u64 scaled_delta(const struct reading *before,
								const struct reading *after)
{
	__u64 enabled = after->enabled_ns - before->enabled_ns;
	__u64 running = after->running_ns - before->running_ns;
	__u64 delta = after->value - before->value, ratio;

	/* A difference this large means that the counter went backwards. */
	if (delta >= PERFPIN_NOT_MEASURED / MAX_SCALE / 2)
		return PERFPIN_NOT_MEASURED;
	if (running >= enabled)
		return delta;
	if (running <= enabled / MAX_SCALE)
		return PERFPIN_NOT_MEASURED;
	if (enabled >> (64 - SCALE_SHIFT))
		ratio = enabled / (running >> SCALE_SHIFT);
	else
		ratio = (enabled << SCALE_SHIFT) / running;
	return (delta >> SCALE_SHIFT) * ratio + ((delta & SCALE_MASK) * ratio >> SCALE_SHIFT);
}
