/* SPDX-License-Identifier: MIT */
/* What a command reads: a monitor, or a series of snapshots. Functions here log their failures. */
#pragma once

#include <limits.h>

#include "query/snapshot_list.h"

/* Each field is NULL or empty unless the user gave it. */
struct source_options {
	const char *name;
	const char *root;
	const char *cache;
	const char *socket;
	struct words inputs;
	bool is_base;	/* for --base, where a file can be of another monitor */
	__u64 burst_ns; /* if not 0, the source is a burst of this length */
	__u64 burst_frequency;
};

struct source {
	struct perfpin_reader *reader; /* the monitor, or the snapshot that ends last */
	struct perfpin_reader *whole;  /* the same, while reader is of one of its stores; or NULL */
	struct status status;	       /* as of the last source_refresh() */
	struct snapshot_list snapshots;
	size_t last_snapshot;
	bool reads_only_counts; /* source_each()'s visitor needs no more of a whole snapshot */
	bool quiet;		/* do not warn of missing data */
};

int source_open(const struct source_options *options, struct source *source);
int source_open_latest(struct source *source);
int source_refresh(struct source *source);
void source_close(struct source *source);

/* Call after opening source->reader from the file, with the result. Explains a failure. */
int source_adopt_snapshot(struct source *source, const struct snapshot_info *info, int err);

/* Lists the files of an archive that can hold the selector's times. Only the first call counts. */
int source_add_times(struct source *source, const struct selector *selector);

/*
 * Points reader and status at the store that has the event, which may be NULL. Returns -ENOMSG,
 * without logging, if that store was not recorded; they are then the sampler's.
 */
int source_use_store(struct source *source, const char *event);

/* The same, but leaves a missing store for query_resolve() to explain. */
int source_try_store(struct source *source, const char *event);

/*
 * If no event is selected and the source has nothing but one of the other stores, selects that.
 * Then does source_try_store().
 */
int source_choose_store(struct source *source, struct selector *selector);

/* The reader through which every store is opened. */
static inline struct perfpin_reader *source_whole(const struct source *source)
{
	return source->whole ?: source->reader;
}

/* Asks the agent where this process's cgroup namespace has its root on the host. */
int source_find_cgroup_root(const struct source_options *options, char root[static PATH_MAX]);

int explain_no_agent(int err, const char *socket);
int explain_agent_error(int err, const char *socket, const char *name);

/* source_iter.c */

/* One monitor or snapshot, with the query resolved for it. */
struct part {
	struct source *source;
	struct resolved_query query;
	__u64 since_ns; /* set by the visitor: the data that it read is complete from this time */
};

/* Anchors the selector. Among several snapshots, opens the latest that has its times and event. */
int source_focus(struct source *source, struct selector *selector);

/*
 * Visits each part within the selector's times, and warns of gaps. The parts do not overlap. Call
 * source_focus() first. Set skips_counts if the visitor reads only single samples. A visitor
 * returns -ENOMSG for a part that has other events.
 */
int source_each(struct source *source, const struct selector *selector, bool skips_counts,
		int (*visit)(struct part *part, void *context), void *context);
