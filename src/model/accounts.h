/* SPDX-License-Identifier: MIT */
/* What each selected cgroup has used: the answer to `stat`, which its formats are written from. */
#pragma once

#include <limits.h>

#include "query/query.h"

struct account {
	char *path;
	struct perfpin_cgroup_slot slot;
	struct perfpin_usage total;
	struct perfpin_usage growth; /* of account_running(), after accounts_compare() */
	__u32 depth;		     /* below the outermost that is selected */
	__u32 measured;
	bool selected;
	bool is_cut;	  /* at the depth beyond which none is listed */
	bool is_ancestor; /* of the scope */
};

/* For rates. An ancestor's total leaps by all that an evicted cgroup has had in a row of its own. */
static inline const struct perfpin_usage *account_running(const struct account *row)
{
	return row->is_ancestor ? &row->slot.own : &row->total;
}

struct accounts {
	const struct status *status;
	struct account *rows; /* by name, each before its children */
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

/* One word of struct perfpin_usage. */
struct measure {
	const char *key;     /* in JSON; for a counter, raw */
	const char *heading; /* the same */
	const char *metric;  /* after the family's prefix */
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

/* Those that a monitor has: CPU time, then its counters, then the network's. */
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

/* For people: as a rate unless interval_ns is 0. */
struct phrase measure_format(const struct measure *measure, const struct perfpin_usage *usage,
			     __u64 interval_ns);
