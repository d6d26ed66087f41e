/* SPDX-License-Identifier: MIT */
/* Events by the names that perf gives them. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

/* The kernel will not run a clock event's timer any faster. */
#define CLOCK_MIN_PERIOD_NS 10000

/* -ENOENT if there is no such event. */
int event_parse(const char *name, struct perfpin_event *ret);

/* The known name that is closest to a mistyped one. */
const char *event_nearest(const char *name);

/* Whether it counts nanoseconds. */
bool event_is_clock(const struct perfpin_event *event);

/* The events between two samples, or 0 if the kernel adjusts that to keep a frequency. */
__u64 event_fixed_period(const struct perfpin_event *event, const struct perfpin_rate *rate);

/* Opens it for every task on one CPU, disabled and with no buffer. Returns a descriptor. */
int event_open_sampling(const struct perfpin_event *event, const struct perfpin_rate *rate,
			unsigned int cpu);
