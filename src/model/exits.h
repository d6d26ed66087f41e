/* SPDX-License-Identifier: MIT */
/* The selected exits, with their stacks named and their repeats grouped. Functions here log. */
#pragma once

#include "query/source.h"
#include "symbols/symbolizer.h"

/* The exits that have the same name, place, cause and stack: a crash loop. */
struct exit_group {
	__u64 count;
	__s64 first_ns; /* since the epoch */
	size_t latest;	/* index in exits.rows */
	bool lacks_table;
	bool is_cut;
	size_t depth;
	const struct function *functions[]; /* innermost first */
};

/* One process. Its times are since the epoch, and its strings are raw. */
struct exit_row {
	struct exit_group *group;
	__s64 time_ns;
	__s64 start_ns;
	__u64 count; /* with the repeats before it that are no longer known singly */
	__u32 pid;
	const char *comm;
	const char *cgroup;
	const char *oom_cgroup; /* or NULL */
	struct perfpin_exit_details details;
	__s64 epoch_offset_ns; /* for the times in details */
};

/* A zeroed struct is empty. */
struct exits {
	struct exit_row *rows; /* in order of time */
	size_t count;
	struct symbolizer *symbolizer;
	struct dict groups;
	struct dict strings;
};

/* Returns the name of the event that selects the store of exits. */
const char *exits_event(void);

/* Points the source at its exits, and anchors the selector. -ENOMSG, not logged, if it has none. */
int exits_focus(struct source *source, struct selector *selector);

/* Call exits_focus() first. With symbols NULL, the groups have no stacks. */
int exits_gather(struct source *source, const struct selector *selector,
		 const struct symbol_options *symbols, struct exits *exits);
void exits_release(struct exits *exits);

static inline bool exit_is_latest(const struct exits *exits, const struct exit_row *row)
{
	return row == &exits->rows[row->group->latest];
}

static inline __u64 exit_lifetime_ns(const struct exit_row *row)
{
	return row->time_ns > row->start_ns ? (__u64)row->time_ns - row->start_ns : 0;
}

/* Returns the exit that tells best why a service last died, or NULL if there are none. */
const struct exit_row *exits_last_death(const struct exits *exits);
