/* SPDX-License-Identifier: MIT */
/* The figures of a cgroup, and a table that describes them for every format. */
#pragma once

#include "query/status.h"

struct figures {
	struct perfpin_usage usage;
	struct perfpin_pressure pressure;
	struct perfpin_memory memory;
};

/* Adds the figures of a later interval. */
void figures_append(struct figures *figures, const struct figures *later);

/* Turns totals into their growth since earlier ones. Memory is left as it is. */
void figures_subtract(struct figures *figures, const struct figures *earlier);

enum measure_kind {
	MEASURE_CPU,
	MEASURE_COUNTER,
	MEASURE_BYTES,
	MEASURE_NET,
	/* The rest can be PERFPIN_NOT_MEASURED. */
	MEASURE_DELAY,
	MEASURE_KILLS,
	MEASURE_MEMORY, /* a level, which has no rate and always includes descendants */
};

/* Describes one field of struct figures: a column, a JSON key and a metric. */
struct measure {
	const char *key;     /* in JSON; unescaped for a counter */
	const char *heading; /* in a table; unescaped for a counter */
	const char *metric;  /* the Prometheus name, after the family's prefix */
	const char *help;
	size_t offset;
	enum measure_kind kind;
	__u32 counter_bit;
};

#define MAX_MEASURES (sizeof(struct figures) / sizeof(__u64))

/* The measures of one monitor: CPU time, its counters, network traffic, pressure and memory. */
struct measures {
	struct measure rows[MAX_MEASURES];
	size_t count;
};

struct measures measures_of(const struct perfpin_meta *meta);

#define for_each_measure(measure, measures)                    \
	for (const struct measure *measure = (measures)->rows; \
	     measure < (measures)->rows + (measures)->count; measure++)

static inline __u64 measure_in(const struct measure *measure, const struct figures *figures)
{
	return *(const __u64 *)((const char *)figures + measure->offset);
}

/* counters has a bit for each counter that was measured. */
static inline bool measure_is_known(const struct measure *measure, const struct figures *figures,
				    __u32 counters)
{
	if (measure->kind >= MEASURE_DELAY)
		return !(measure_in(measure, figures) & PERFPIN_NOT_MEASURED);
	return !(measure->counter_bit & ~counters);
}

static inline bool measure_is_time(const struct measure *measure)
{
	return measure->kind == MEASURE_CPU || measure->kind == MEASURE_DELAY;
}

/* Formats the value for a table: as a rate, or as a total if interval_ns is 0. */
struct phrase measure_format(const struct measure *measure, const struct figures *figures,
			     __u64 interval_ns);
