/* SPDX-License-Identifier: MIT */
/* Which samples a command is about. Functions here log what is wrong. */
#pragma once

#include "labels/labels.h"
#include "query/grouping.h"
#include "query/status.h"
#include "symbols/names.h"

/* An entry is selected if it matches one member of each list that is not empty. */
struct query {
	__s64 from_ns; /* since the epoch; 0 if not given */
	__s64 to_ns;
	__u64 last_ns; /* until query_anchor() */
	char **cgroups;
	size_t cgroup_count;
	const char *subtree; /* a cgroup that is no glob, or NULL */
	struct words labels[LABELS];
	struct words comms;
	__u32 *pids;
	size_t pid_count;
	const char *event; /* NULL if not given */
	__u32 event_index; /* set by query_resolve() */
	struct grouping grouping;
	struct symbol_options symbol_options;

	bool keeps_entries; /* each with its time, single samples as far as they reach */
	bool skips_counts;  /* it is about single samples alone */
	bool skips_stacks;
	__u64 step_ns; /* of the timeline where single samples are left; 0 for whole windows */
};

/* [from_ns, to_ns) on the monitor's clock. */
struct interval {
	__u64 from_ns;
	__u64 to_ns;
};

static inline bool interval_holds(struct interval interval, __u64 ns)
{
	return ns >= interval.from_ns && ns < interval.to_ns;
}

void query_release(struct query *query);

/* selectors.c. key is a long flag's name, and text is kept. -ENOKEY, unlogged, for any other. */
int query_set(struct query *query, const char *key, const char *text);
/* For pids and paths that the user has taken from this namespace, not from a snapshot or a server. */
int query_check_namespaces(const struct query *query);
int query_add_word(struct words *list, const char *text);
int take_duration(const char *text, __u64 *ret_ns);
int take_time(const char *text, __s64 *ret_ns);

/* Turns --last into a time, which for a snapshot is before its own end. */
void query_anchor(struct query *query, const struct status *status);

/* What a query leaves out, apart from times. Empty, with a hash of 0, if nothing. */
struct selection {
	__u64 hash;
	char text[sizeof(((struct perfpin_snapshot *)0)->selectors)];
};

/* event stands for the query's own, and may be NULL. */
struct selection query_selection(const struct query *query, const char *event);

/* Sets event_index. False if the monitor has no such event. */
bool query_find_event(struct query *query, const struct perfpin_meta *meta);

/* Checks the query against a monitor, and puts its times on that monitor's clock. */
int query_resolve(struct query *query, const struct status *status, struct interval *ret);

static inline bool query_selects_event(const struct query *query, __u32 event)
{
	return !query->event || event == query->event_index;
}

/* Whatever is below a selected cgroup is selected too. */
bool query_selects_cgroup(const struct query *query, const char *path);

/* Time is not looked at. */
bool query_selects(const struct query *query, const struct perfpin_entry *entry);

/* Warns of each way in which the data falls short of the interval. since_ns is its reach. */
void query_warn_of_gaps(const struct status *status, struct interval interval, __u64 since_ns);
