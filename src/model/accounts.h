/* SPDX-License-Identifier: MIT */
/* What each selected cgroup has used. Every format of `stat` is written from this. */
#pragma once

#include <limits.h>

#include "model/measures.h"
#include "query/query.h"

struct account {
	char *path;
	struct perfpin_cgroup_slot slot;
	struct figures total;
	struct figures own;    /* without descendants, but for its memory */
	struct figures growth; /* of account_running(), after accounts_compare() */
	__u32 depth;	       /* levels below the outermost selected cgroup */
	__u32 measured;
	bool selected;
	bool is_cut;	  /* it is at the limit of --depth */
	bool is_ancestor; /* of the scope */
};

/*
 * Returns the usage that rates are computed from. An ancestor's total will not do: when a removed
 * cgroup loses its slot, the total jumps by what that cgroup's own row has already shown.
 */
static inline const struct figures *account_running(const struct account *row)
{
	return row->is_ancestor ? &row->own : &row->total;
}

struct accounts {
	const struct status *status;
	struct account *rows; /* sorted by name, with parents before their children */
	size_t count;
	struct account idle; /* has a path only in a monitor of the whole host */
	__u64 time_ns;
	__u64 interval_ns; /* 0 until accounts_compare() */
	bool is_past;	   /* the totals are those of the interval alone */
};

/* The time of the cgroups' figures, which in a snapshot can be later than its end. */
static inline __u64 status_accounts_ns(const struct status *status)
{
	return status->snapshot ? status->snapshot->taken_ns : status->now_ns;
}

/* Logs its failures. */
int accounts_read(struct perfpin_reader *reader, const struct status *status,
		  const struct selector *selector, __u32 max_depth, struct accounts *ret);
void accounts_release(struct accounts *accounts);

/* Reads the history of the windows that start in an interval. Logs its failures. */
int accounts_read_windows(struct perfpin_reader *reader, const struct status *status,
			  const struct selector *selector, __u32 max_depth, struct interval windows,
			  struct accounts *ret);

/* Says which time such accounts cover, and so gives them rates. */
void accounts_set_past(struct accounts *accounts, struct interval interval);

/* Sets the growth of each row since an earlier reading. */
int accounts_compare(struct accounts *accounts, const struct accounts *earlier);

/* The measures for a table. Pressure and memory are left out where no cgroup has them. */
struct measures accounts_columns(const struct accounts *accounts);
