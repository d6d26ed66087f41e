/* SPDX-License-Identifier: MIT */
/*
 * Opens snapshots on other threads before they are needed. Unpacking a file takes about as long as
 * adding it to a profile, and only the unpacking can be done for several at once.
 */
#pragma once

#include <pthread.h>

#include "query/snapshot_list.h"

#define MAX_READ_AHEAD_THREADS 3

struct read_ahead_file {
	const struct snapshot_info *info;
	struct perfpin_reader *reader;
	int err;
	bool only_counts;
	bool is_done;
};

/* A zeroed struct has no files. */
struct read_ahead {
	struct read_ahead_file *files;
	size_t count;
	pthread_t threads[MAX_READ_AHEAD_THREADS];
	size_t thread_count;

	pthread_mutex_t lock; /* of what follows, and of is_done */
	pthread_cond_t has_room, has_opened;
	size_t taken;	     /* the files before this have been handed over or dropped */
	size_t begun;	     /* and those before this are open, or being opened */
	__u64 unpacked_size; /* of those in between */
	bool is_ending;
};

/* Add the files in the order in which they lie in their list, and then start. */
int read_ahead_add(struct read_ahead *ahead, const struct snapshot_info *info, bool only_counts);
void read_ahead_start(struct read_ahead *ahead);

/* Opens any snapshot of the list, and drops the files before it. Does not log. */
int read_ahead_open(struct read_ahead *ahead, const struct snapshot_info *info, bool only_counts,
		    struct perfpin_reader **ret);
void read_ahead_release(struct read_ahead *ahead);
