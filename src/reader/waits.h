/* SPDX-License-Identifier: MIT */
/* What readers and the loader work out about waits. */
#pragma once

#include <perfpin/waits.h>

#include "reader/stores.h"

/* The programs count a thread's brief waits in 32 bits, up to twice this. */
#define MAX_WAIT_PERIOD_NS NSEC_PER_SEC

/* For a monitor whose period, given with -c, is a number of its perf events. */
#define DEFAULT_WAIT_PERIOD_NS (NSEC_PER_SEC / 49)

/* The length from which every wait is recorded. */
static inline __u64 wait_period_ns(const struct perfpin_config *config)
{
	__u64 period_ns = config->later[PERFPIN_CONFIG_WAIT_PERIOD];

	if (!period_ns && config->rate.frequency)
		period_ns = NSEC_PER_SEC / config->rate.frequency;
	if (!period_ns && !config_has_perf_events(config))
		period_ns = config->rate.period;
	return MIN(period_ns ?: DEFAULT_WAIT_PERIOD_NS, MAX_WAIT_PERIOD_NS);
}

/* A list of events, which an empty name ends. */
struct given_events {
	struct perfpin_event events[PERFPIN_MAX_EVENTS + 1];
};

/* Returns the events as they were given to -e: the perf events in their places, then off-cpu. */
struct given_events config_given_events(const struct perfpin_config *config);
