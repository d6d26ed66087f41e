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
	const struct function *function; /* NULL at the root, whose children are comms */
	struct node **children;		 /* in order of name */
	size_t child_count;
	struct cost self;
	struct cost total;
};

struct profile {
	struct symbolizer *symbolizer;
	const struct query *query;
	struct node root;
	struct dict nodes;     /* parent and function -> struct node */
	struct dict processes; /* pid and start time */
	__u64 cut_samples;

	/* Set by profile_finish(), and safe as text. */
	char title[512];
	char summary[256];
};

int profile_init(struct profile *profile, const struct perfpin_meta *meta, const char *cache,
		 const struct query *query);
void profile_release(struct profile *profile);

/* Adds the selected samples of whole windows. */
int profile_add_windows(struct profile *profile, struct perfpin_reader *reader,
			struct interval interval);

/*
 * Fills an empty profile with the selected samples of any interval. Parts of windows come from the
 * flight recorder; where that does not reach, *interval is widened to whole windows.
 */
int profile_add_interval(struct profile *profile, struct perfpin_reader *reader,
			 const struct status *status, struct interval *interval);

/* Call once, after adding. since_ns is the time from which every CPU's data is whole. */
void profile_finish(struct profile *profile, const struct status *status, struct interval interval,
		    __u64 since_ns);

static inline double profile_share(const struct profile *profile, __u64 weight)
{
	__u64 whole = profile->root.total.weight;

	return whole ? 100.0 * (double)weight / (double)whole : 0;
}
