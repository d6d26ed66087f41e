/* SPDX-License-Identifier: MIT */
/* Snapshot files by their headers: those in an archive, or those that a command was given. */
#pragma once

#include "query/query.h"

#define SNAPSHOT_SUFFIX ".snap"

struct snapshot_info {
	char *path;
	__u64 size;
	struct perfpin_snapshot of;
	bool is_optional; /* it was found in a directory, so the rest can do without it */
	bool is_corrupt;
	__u64 usable_until_ns; /* set by division_begin() */
};

/* Since the epoch. */
static inline __s64 snapshot_end(const struct snapshot_info *info)
{
	return (__s64)(info->of.to_ns + info->of.epoch_offset_ns);
}

/* Whether it is one of an agent's series, not an incident's or one that was taken by hand. */
static inline bool snapshot_is_archived(const struct snapshot_info *info)
{
	return streq(info->of.reason, "archive");
}

struct snapshot_list {
	struct snapshot_info *all;
	size_t count;
};

void snapshot_list_release(struct snapshot_list *snapshots);
void snapshot_list_remove(struct snapshot_list *snapshots, size_t index);

/* These log their failures. In a directory, a file that is no whole snapshot gets a warning. */
int snapshot_list_add_file(struct snapshot_list *snapshots, const char *path);
int snapshot_list_add_directory(struct snapshot_list *snapshots, const char *path);

/* Adds all that are among files and directories. */
int snapshot_list_list(const struct words *inputs, struct snapshot_list *snapshots);

/*
 * Those of the monitor with that name, and with any_file each that is given by itself. Without a
 * name, a directory's only monitor or its default one. Each series is together, in order of its
 * ends.
 */
int snapshot_list_choose(const struct words *inputs, const char *name, bool any_file,
			 struct snapshot_list *ret);

/* Whether they are of one monitor, from one start to its stop. Each is a snapshot's or a meta. */
#define same_monitor(a, b)                                                          \
	((a)->started_ns == (b)->started_ns && streq((a)->boot_id, (b)->boot_id) && \
	 streq((a)->name, (b)->name))

static inline bool same_series(const struct snapshot_info *a, const struct snapshot_info *b)
{
	return same_monitor(&a->of, &b->of) && a->of.selection == b->of.selection;
}

/* Logs what an error of opening a snapshot means, and returns it. */
int explain_bad_snapshot(int err, const char *path, const char *level);
