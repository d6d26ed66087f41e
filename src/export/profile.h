/* SPDX-License-Identifier: MIT */
/* The answer to a query: a call tree of named functions, which every format is written from. */
#pragma once

#include "base/dict.h"
#include "export/query.h"
#include "symbols/symbolizer.h"

struct cost {
	__u64 samples;
	__u64 weight; /* shares go by this: it stays right when the period changes */
};

struct node {
	const struct function *function; /* NULL at the root, whose children are groups */
	struct node **children;		 /* in order of name */
	size_t child_count;
	struct cost self;
	struct cost total;
	struct perfpin_tally *tallies; /* for each counter, over the samples of self */
};

struct window {
	__u64 start_ns;
	struct cost cost;
	struct perfpin_tally tallies[];
};

/* Of one event. */
struct profile {
	struct symbolizer *symbolizer;
	struct node root;
	struct dict nodes;     /* parent and function -> struct node */
	struct dict processes; /* pid and start time */
	struct dict windows_by_start;
	struct window **windows; /* in order of time */
	size_t window_count;
	__u64 cut_samples;
	__u64 charged_samples;

	/* Set by profiles_finish(). The two are safe as text. */
	const struct status *status;
	const struct grouping *grouping;
	char title[1024];
	char summary[256];
};

/* One pass over a monitor fills a profile for each of its events. */
struct profiles {
	struct symbolizer *symbolizer;
	const struct query *query;
	__u64 window_ns;
	__u32 counters;
	__u32 count;
	struct profile of[PERFPIN_MAX_EVENTS];
};

int profiles_init(struct profiles *profiles, const struct perfpin_meta *meta, const char *cache,
		  const struct query *query);
void profiles_release(struct profiles *profiles);

/* Drops the samples, and keeps the symbols. */
void profiles_clear(struct profiles *profiles);

/* Adds the selected samples of whole windows. */
int profiles_add_windows(struct profiles *profiles, struct perfpin_reader *reader,
			 struct interval interval);

/*
 * Fills empty profiles with the selected samples of any interval. Parts of windows come from the
 * flight recorder; where that does not reach, *interval is widened to whole windows.
 */
int profiles_add_interval(struct profiles *profiles, struct perfpin_reader *reader,
			  const struct status *status, struct interval *interval);

/* Call once, after adding. since_ns is the time from which every CPU's data is whole. */
void profiles_finish(struct profiles *profiles, const struct status *status,
		     struct interval interval, __u64 since_ns);

static inline double profile_share(const struct profile *profile, __u64 weight)
{
	__u64 whole = profile->root.total.weight;

	return whole ? 100.0 * (double)weight / (double)whole : 0;
}
