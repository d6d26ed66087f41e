/* SPDX-License-Identifier: MIT */
/* The answer to a query: a call tree of named functions, which every format is written from. */
#pragma once

#include "base/pair_map.h"
#include "model/frame_filter.h"
#include "model/report_options.h"
#include "model/stack_table.h"
#include "model/wait_sites.h"
#include "query/query.h"
#include "symbols/symbolizer.h"

struct node {
	const struct function *function; /* NULL at the root, whose children are groups */
	const struct node *parent;
	union {
		struct node **children;	   /* in order of name */
		struct stack_cost *stacks; /* of an innermost group, with flat_stacks */
	};
	struct node *first_child; /* the first that was added; also serves as the array of an only
				     child */
	size_t child_count;
	struct cost self;
	struct cost total;
	__u64 base_self; /* weights in the profile that this one is compared with */
	__u64 base_total;
	union {
		struct perfpin_tally
			*tallies;	/* one for each counter, summed over the samples in self */
		struct wait_site *site; /* of a FUNCTION_STATE, whose profile has no counters */
	};
};

struct window {
	__s64 start_ns; /* since the epoch */
	__u64 duration_ns;
	struct cost cost;
	struct perfpin_tally tallies[];
};

/* A single sample, or a window's count where the single samples have been overwritten. */
struct timed_entry {
	__s64 time_ns; /* since the epoch */
	const struct node *leaf;
	struct cost cost;
	__u32 pid;
	__u32 tid;
	bool is_single;
};

/* The time that profiles cover. The ends are since the epoch. */
struct coverage {
	__s64 from_ns;
	__s64 to_ns;
	__u64 duration_ns; /* a time that several snapshots have counts once */
	bool has_leftovers;
	struct span {
		__s64 from_ns, to_ns;
	} * spans; /* no two touch */
	size_t span_count;
};

/* The profile of one event. */
struct profile {
	struct symbolizer *symbolizer;
	struct node root;
	struct arena tree;		/* the other nodes, and all lists of children */
	struct pair_map later_children; /* parent and function -> node: see find_child() */
	struct stack_table stacks;	/* with flat_stacks, when the tree has only groups */
	struct dict processes;		/* pid and start time */
	struct dict windows_by_start;
	struct window **windows; /* in order of time */
	size_t window_count;
	struct timed_entry *entries; /* in no order, with keeps_entries */
	size_t entry_count;
	struct runtime_shares runtimes;
	__u64 incomplete_samples;
	__u64 waiting_samples; /* those of the incomplete that lack an unwind table */
	__u64 charged_samples;
	__u64 base_samples;
	__u64 idle_samples;	/* left out, because of skips_idle */
	__u64 filtered_samples; /* left out by --focus and --ignore */
	__u64 idle_wait_ns;	/* left out, because of skips_idle_waits */
	__u64 lost_waits;	/* overwritten while they were being read */

	/* Set by profiles_finish(). title and summary are already escaped. */
	const struct status *status;
	const struct report_options *options;
	const struct frame_filter *filter;
	const struct perfpin_event *event;
	const struct coverage *covered;
	bool has_waits; /* it is of time off the CPU, or of wall time */
	__u64 duration_ns;
	__u64 base_ns; /* the base's duration, or 0 if there is none */
	char title[1280];
	char summary[512];
};

/* One pass over a monitor fills a profile for each of its events. */
struct profiles {
	struct symbolizer *symbolizer;
	const struct perfpin_meta *meta; /* defines the profiles' events and counters */
	const struct report_options *options;
	struct frame_filter filter;
	struct perfpin_meta *wall_meta; /* what meta points to, with options->wall */
	struct dict wait_rules;		/* for wait_judge() */
	struct dict cgroup_groups;	/* a path -> the group at each level that follows from it */
	bool adding_base;		/* set while the base of a comparison is added */
	bool adding_singles;		/* set while single samples are added, not counts */
	struct coverage covered, base_covered;
	__u64 visited_samples; /* selected or not */
	__u32 counters;
	__u32 count;
	__u32 selected; /* a bit for each selected event */
	struct profile of[PERFPIN_MAX_EVENTS];

	/* Set by profiles_use(). */
	struct perfpin_reader *reader;
	struct resolved_query query;
	struct profile *of_event[PERFPIN_MAX_EVENTS];
	bool same_counters;
	bool adding_waits;
	__u64 window_ns;
	__s64 epoch_offset_ns;
};

/* Keeps pointers to meta and options. */
int profiles_init(struct profiles *profiles, const struct perfpin_meta *meta,
		  const struct report_options *options);
void profiles_release(struct profiles *profiles);

/* Switches to another reader. Returns -ENOMSG if it has none of the profiles' events. */
int profiles_use(struct profiles *profiles, struct perfpin_reader *reader,
		 const struct status *status, const struct resolved_query *query);

/* The same, for another store of the live monitor that is in use. The symbols are kept. */
int profiles_use_store(struct profiles *profiles, struct perfpin_reader *reader,
		       const struct status *status, const struct resolved_query *query);

/* Drops the samples, and keeps the symbols. */
void profiles_clear(struct profiles *profiles);

/* A perfpin_visit_fn for the reader in use. */
int profiles_add_entry(const struct perfpin_entry *entry, void *context);

/* Adds the selected samples of whole windows. */
int profiles_add_windows(struct profiles *profiles, struct interval interval);

/*
 * Adds the selected samples of any interval. Parts of windows come from the
 * flight recorder; where that does not reach, *interval is widened to whole windows.
 */
int profiles_add_interval(struct profiles *profiles, const struct status *status,
			  struct interval *interval);

/* Adds the selected single samples of an interval, as far as they are retained, and no counts. */
int profiles_add_singles(struct profiles *profiles, const struct status *status,
			 struct interval interval);

/* Records an interval that was added. Every CPU's data is complete from since_ns. */
int profiles_cover(struct profiles *profiles, const struct status *status, struct interval interval,
		   __u64 since_ns);

/* Call once, after adding. */
void profiles_finish(struct profiles *profiles, const struct status *status);

/* Adds the entry to the total of the node, or to that of the base. */
void profiles_charge_total(const struct profiles *profiles, struct node *node,
			   const struct perfpin_entry *entry);

/*
 * Follows functions, which are innermost first, down from the node, and charges the total of each
 * node below it. Returns the last, or NULL when out of memory or if node is NULL.
 */
struct node *profiles_descend(struct profiles *profiles, struct node *node,
			      const struct function *const *functions, size_t depth,
			      const struct perfpin_entry *entry);

#define PREFETCHED_NODES 8

/*
 * For a walk over a whole tree. Siblings are far apart in memory, so this prefetches the next, and
 * the chain of only children that was allocated right after that.
 */
static inline struct node *node_child(const struct node *node, size_t index)
{
	if (index + 1 < node->child_count)
		for (size_t offset = 0; offset < PREFETCHED_NODES * sizeof(*node); offset += 64)
			__builtin_prefetch((const char *)node->children[index + 1] + offset);
	return node->children[index];
}

/* Calls visit() on each node that has samples of its own, until it returns anything but 0. */
int profile_each_leaf(const struct node *node, int (*visit)(const struct node *leaf, void *context),
		      void *context);

/* The order of a node's children. Several addresses of one function compare by their index. */
static inline int function_order(const struct function *a, const struct function *b)
{
	return function_compare(a, b) ?: COMPARE(a->index, b->index);
}

/* Scales a weight of the base to the profile's own duration. */
static inline double profile_scale_base(const struct profile *profile, __u64 weight)
{
	return profile->base_ns ?
		       (double)weight * (double)profile->duration_ns / (double)profile->base_ns :
		       0;
}

/* Formats a weight as a rate: in percent of one CPU for a clock, or else as events per second. */
struct phrase profile_rate(const struct profile *profile, double weight, bool with_sign);

/* Returns NULL unless the node is the innermost frame of a wait. */
static inline const struct wait_site *wait_site_of(const struct node *node)
{
	return node->function && node->function->kind == FUNCTION_STATE ? node->site : NULL;
}

/* The part of the node's total weight that is off the CPU. */
__u64 node_off_cpu_weight(const struct node *node);

static inline double profile_share(const struct profile *profile, __u64 weight)
{
	__u64 whole = profile->root.total.weight;

	return whole ? 100.0 * (double)weight / (double)whole : 0;
}

static inline bool profile_is_of_bytes(const struct profile *profile)
{
	return profile->event->kind == PERFPIN_EVENT_BYTES;
}

/* What its weights count: "nanoseconds", "bytes" or "events". */
const char *profile_unit(const struct profile *profile);
