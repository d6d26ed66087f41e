/* SPDX-License-Identifier: MIT */
/* Applies a selector to one monitor or snapshot. Functions here log their errors. */
#pragma once

#include "query/selector.h"

/* [from_ns, to_ns) on the monitor's clock. */
struct interval {
	__u64 from_ns;
	__u64 to_ns;
};

static inline bool interval_holds(struct interval interval, __u64 ns)
{
	return ns >= interval.from_ns && ns < interval.to_ns;
}

/* A selector, with its event and times in the terms of one monitor. */
struct resolved_query {
	const struct selector *selector;
	__u32 event_index; /* valid if the selector names an event */
	struct interval interval;
};

/* Returns the selected event's index, 0 if none is selected, or -ENOENT without logging. */
int query_find_event(const struct selector *selector, const struct perfpin_meta *meta);

/* Copies the first event that measures time on the CPU. */
int query_find_clock(const struct perfpin_meta *meta, struct perfpin_event *ret);

/* Call selector_anchor() first. The result keeps a pointer to the selector. */
int query_resolve(const struct selector *selector, const struct status *status,
		  struct resolved_query *ret);

static inline bool query_selects_event(const struct resolved_query *query, __u32 event)
{
	return !query->selector->event || event == query->event_index;
}

/* Tests everything except the entry's time. */
bool query_selects(const struct resolved_query *query, const struct perfpin_entry *entry);

/* Warns of each way in which the data fails to cover the interval. It is complete from since_ns. */
void query_warn_of_gaps(const struct status *status, struct interval interval, __u64 since_ns);

/* Warns that an interval could not be split as finely as the user asked. */
void query_warn_of_widening(const struct status *status);
