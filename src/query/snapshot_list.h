/* SPDX-License-Identifier: MIT */
/* A list of snapshot files with their headers: an archive's, or those given to a command. */
#pragma once

#include "query/archive_names.h"
#include "query/query.h"

struct snapshot_info {
	char *path;
	__u64 size;
	__u64 unpacked_size;
	struct perfpin_snapshot of;
	bool is_optional; /* it was found in a directory, so an error in it is only a warning */
	bool is_corrupt;
	__u64 usable_until_ns; /* set by slicer_begin() */
};

/* Returns nanoseconds since the epoch. */
static inline __s64 snapshot_end(const struct snapshot_info *info)
{
	return (__s64)(info->of.to_ns + info->of.epoch_offset_ns);
}

/* Whether the agent wrote it as part of its archive, not for an incident and not by hand. */
static inline bool snapshot_is_archived(const struct snapshot_info *info)
{
	return streq(info->of.reason, "archive");
}

struct snapshot_list {
	struct snapshot_info *all;
	size_t count;
	struct archive_names *unread; /* more files, whose headers have not been read */
	size_t unread_count;
};

/* Does not log. For only_counts, see snapshot_load_counts(). */
int snapshot_info_open(const struct snapshot_info *info, bool only_counts,
		       struct perfpin_reader **ret);

void snapshot_list_release(struct snapshot_list *snapshots);
void snapshot_list_remove(struct snapshot_list *snapshots, size_t index);

/* These log their failures. In a directory, a damaged snapshot only gets a warning. */
int snapshot_list_add_file(struct snapshot_list *snapshots, const char *path);
int snapshot_list_add_directory(struct snapshot_list *snapshots, const char *path);

/*
 * Adds the snapshots among the inputs, which can be files and directories. Of each monitor's
 * archive it reads only the first and the last file, and leaves the others unread.
 */
int snapshot_list_add_inputs(const struct words *inputs, struct snapshot_list *snapshots);

/*
 * Lists the snapshots of the named monitor. With any_file, a file that is given directly can be of
 * any monitor. Without a name, a directory gives its only monitor, or else the default one. The
 * result is sorted by series (monitor and selectors), and within each series by end time. It
 * has unread files too, as above, and keeps pointers to the inputs.
 */
int snapshot_list_choose(const struct words *inputs, const char *name, bool any_file,
			 struct snapshot_list *ret);

/*
 * Adds the unread files that can hold any of these times, forgets the others, and sorts the list
 * again. The times are since the epoch, or 0 for no limit.
 */
int snapshot_list_add_times(struct snapshot_list *snapshots, __s64 from_ns, __s64 to_ns);

/*
 * Whether a and b are of the same run of a monitor. Each is a perfpin_snapshot or a perfpin_meta.
 */
#define same_monitor(a, b)                                                          \
	((a)->started_ns == (b)->started_ns && streq((a)->boot_id, (b)->boot_id) && \
	 streq((a)->name, (b)->name))

static inline bool same_series(const struct snapshot_info *a, const struct snapshot_info *b)
{
	return same_monitor(&a->of, &b->of) && a->of.selection == b->of.selection;
}

/* Logs the cause and the fix for an error from opening a snapshot, and returns the error. */
int explain_bad_snapshot(int err, const char *path, const char *level);
