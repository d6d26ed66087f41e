/* SPDX-License-Identifier: MIT */
/*
 * Reads the waiting time within an interval, each moment of it once. It lies in three places: the
 * counts of whole windows, the single waits that have ended, and the threads that still wait.
 */
#pragma once

#include "query/query.h"

struct wait_scan {
	struct perfpin_reader *reader; /* of the waits' store */
	const struct status *status;
	struct interval all;
	struct interval windows; /* the whole windows in it to take from the counts */
	void *context;

	perfpin_visit_fn visit_count;
	/* Gets the parts of single waits that the counts lack, each as a wait of its own. */
	perfpin_visit_fn visit_part;
	/* If not NULL, gets each single wait, cut to the interval, in order of time. */
	perfpin_visit_fn visit_wait;
	/* Gets the losses among the single waits. */
	perfpin_visit_fn visit_loss;
};

int waits_scan(const struct wait_scan *scan);

/* When a single wait began and ended. */
struct interval wait_span(const struct perfpin_entry *entry);

/*
 * Visits the part of a single wait in each step, as an entry whose time is the start of that part.
 * Steps begin anew with each window.
 */
int wait_each_step(const struct perfpin_entry *entry, __u64 window_ns, __u64 step_ns,
		   perfpin_visit_fn visit, void *context);
