/* SPDX-License-Identifier: MIT */
/* What each selected cgroup has used. Every format of `stat` is written from this. */
#pragma once

#include <limits.h>

#include "query/query.h"

struct account {
	char *path;
	struct perfpin_cgroup_slot slot;
	struct perfpin_usage total;
	struct perfpin_usage growth; /* of account_running(), after accounts_compare() */
	__u32 depth;		     /* levels below the outermost selected cgroup */
	__u32 measured;
	bool selected;
	bool is_cut;	  /* it is at the limit of --depth */
	bool is_ancestor; /* of the scope */
};

/*
 * Returns the usage that rates are computed from. An ancestor's total will not do: when a removed
 * cgroup loses its slot, the total jumps by what that cgroup's own row has already shown.
 */
static inline const struct perfpin_usage *account_running(const struct account *row)
{
	return row->is_ancestor ? &row->slot.own : &row->total;
}

struct accounts {
	const struct status *status;
	struct account *rows; /* sorted by name, with parents before their children */
	size_t count;
	struct account idle; /* has a path only in a monitor of the whole host */
	__u64 time_ns;
	__u64 interval_ns; /* 0 until accounts_compare() */
};

/* Logs its failures. */
int accounts_read(struct perfpin_reader *reader, const struct status *status,
		  const struct selector *selector, __u32 max_depth, struct accounts *ret);
void accounts_release(struct accounts *accounts);

/* Sets the growth of each row since an earlier reading. */
int accounts_compare(struct accounts *accounts, const struct accounts *earlier);

/* Describes one field of struct perfpin_usage: a column, a JSON key and a metric. */
struct measure {
	const char *key;     /* in JSON; unescaped for a counter */
	const char *heading; /* in a table; unescaped for a counter */
	const char *metric;  /* the Prometheus name, after the family's prefix */
	const char *help;
	size_t offset;
	enum {
		MEASURE_CPU,
		MEASURE_COUNTER,
		MEASURE_BYTES,
		MEASURE_NET
	} kind;
	__u32 counter_bit;
};

#define MAX_MEASURES (sizeof(struct perfpin_usage) / sizeof(__u64))

/* The measures of one monitor: CPU time, then its counters, then network traffic. */
struct measures {
	struct measure rows[MAX_MEASURES];
	size_t count;
};

struct measures measures_of(const struct perfpin_meta *meta);

#define for_each_measure(measure, measures)                    \
	for (const struct measure *measure = (measures)->rows; \
	     measure < (measures)->rows + (measures)->count; measure++)

static inline __u64 measure_in(const struct measure *measure, const struct perfpin_usage *usage)
{
	return *(const __u64 *)((const char *)usage + measure->offset);
}

static inline bool measure_is_known(const struct measure *measure, __u32 measured)
{
	return !(measure->counter_bit & ~measured);
}

/* Formats the value for a table: as a rate, or as a total if interval_ns is 0. */
struct phrase measure_format(const struct measure *measure, const struct perfpin_usage *usage,
			     __u64 interval_ns);
