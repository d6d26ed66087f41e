/* SPDX-License-Identifier: MIT */
/* What a command reads: a monitor, or a series of snapshots. Functions here log their failures. */
#pragma once

#include "query/snapshot_list.h"

/* Each is NULL or empty unless it was given. */
struct source_options {
	const char *name;
	const char *root;
	const char *cache;
	const char *socket;
	struct words inputs;
	bool is_base; /* then a file can be of another monitor */
};

struct source {
	struct perfpin_reader *reader; /* the monitor, or the snapshot that ends last */
	struct status status;	       /* when it was last read */
	struct snapshot_list snapshots;
	size_t last_snapshot;
	bool quiet; /* no warnings of what is missing */
};

int source_open(const struct source_options *source_options, struct source *source);
int source_open_snapshot(const struct snapshot_info *info, struct source *source);
int source_open_latest(struct source *source);
int source_refresh(struct source *source);
void source_close(struct source *source);

int explain_no_agent(int err, const char *socket);

/* tour.c */

/* One monitor or snapshot, with a query that has been resolved for it. */
struct part {
	struct source *source;
	struct query query;
	struct interval interval;
	__u64 since_ns; /* the visitor's answer: from when it found the data whole */
};

/* Anchors the query, and of several snapshots opens the latest that has its times and its event. */
int source_focus(struct source *source, struct query *query);

/* Visits the parts that the query's times reach, which do not overlap, and warns of any gap. A
 * visitor gives -ENOMSG for a part with other events. */
int source_each(struct source *source, const struct query *query,
		int (*visit)(struct part *part, void *context), void *context);
