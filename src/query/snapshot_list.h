/* SPDX-License-Identifier: MIT */
/* Snapshot files by their headers: those in an archive, or those that a command was given. */
#pragma once

#include "query/query.h"

#define SNAPSHOT_SUFFIX ".snap"

struct piece {
	char *path;
	__u64 size;
	struct perfpin_snapshot of;
	bool is_optional; /* it was found in a directory, so the rest can do without it */
	bool is_spoilt;
	__u64 usable_until_ns; /* set by division_begin() */
};

/* Since the epoch. */
static inline __s64 piece_end(const struct piece *piece)
{
	return (__s64)(piece->of.to_ns + piece->of.epoch_offset_ns);
}

/* Whether it is one of an agent's series, not an incident's or one that was taken by hand. */
static inline bool piece_is_of_windows(const struct piece *piece)
{
	return streq(piece->of.reason, "archive");
}

struct pieces {
	struct piece *all;
	size_t count;
};

void pieces_release(struct pieces *pieces);
void pieces_remove(struct pieces *pieces, size_t index);

/* These log their failures. In a directory, a file that is no whole snapshot gets a warning. */
int pieces_add_file(struct pieces *pieces, const char *path);
int pieces_add_directory(struct pieces *pieces, const char *path);

/* Adds all that are among files and directories. */
int pieces_list(const struct words *inputs, struct pieces *pieces);

/*
 * Those of the monitor with that name, and with any_file each that is given by itself. Without a
 * name, a directory's only monitor or its default one. Each series is together, in order of its
 * ends.
 */
int pieces_choose(const struct words *inputs, const char *name, bool any_file, struct pieces *ret);

/* Whether they are of one monitor, from one start to its stop. Each is a snapshot's or a meta. */
#define same_monitor(a, b)                                                          \
	((a)->started_ns == (b)->started_ns && streq((a)->boot_id, (b)->boot_id) && \
	 streq((a)->name, (b)->name))

static inline bool same_series(const struct piece *a, const struct piece *b)
{
	return same_monitor(&a->of, &b->of) && a->of.selection == b->of.selection;
}

/* Logs what an error of opening a snapshot means, and returns it. */
int explain_bad_snapshot(int err, const char *path, const char *level);
