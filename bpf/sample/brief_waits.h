/* SPDX-License-Identifier: MIT */
/*
 * Chooses which of a thread's brief waits to sample. Laid end to end, its brief waits in one state
 * are cut into periods, and one random moment in each period is sampled. So each wait is chosen in
 * proportion to its length, whatever the rhythm of its callers, and the samples are never more than
 * a period from the thread's true total.
 */
#pragma once

#include "core/wait_stamp.h"

/* Chooses the moment in the next period. */
static __always_inline void choose_moment(struct brief_waits *brief, __u32 period_ns)
{
	const __u32 moment_ns = 1 + ((__u64)bpf_get_prandom_u32() * period_ns >> 32);

	brief->until_sample_ns = brief->after_sample_ns + moment_ns;
	brief->after_sample_ns = period_ns - moment_ns;
}

/* Returns the wait's weight, or 0 if it is not sampled. */
static __always_inline __u64 wait_weight(struct brief_waits *brief, __u64 length_ns,
					 __u32 period_ns)
{
	__u64 weight = 0;

	if (length_ns >= period_ns || !length_ns)
		return length_ns;
	/* This is the thread's first brief wait, or an upgrade has shortened the period. */
	if (unlikely(brief->until_sample_ns - 1 >= 2 * period_ns)) {
		brief->after_sample_ns = 0;
		choose_moment(brief, period_ns);
	}
	/* The wait can reach into two periods. */
	for (int i = 0; i < 2 && length_ns >= brief->until_sample_ns; i++) {
		length_ns -= brief->until_sample_ns;
		weight += period_ns;
		choose_moment(brief, period_ns);
	}
	brief->until_sample_ns -= length_ns;
	return weight;
}
