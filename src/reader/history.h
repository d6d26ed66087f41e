/* SPDX-License-Identifier: MIT */
/* The cgroups' slots and history, copied out of a monitor or snapshot. */
#pragma once

#include <limits.h>

#include "reader/pins.h"

#include "bpf/shared/history.h"

enum history_map {
	HISTORY_MAP_STATS,
	HISTORY_MAP_INFO,
	HISTORY_MAP_ROWS,
	HISTORY_MAPS,
};

/* By enum history_map. */
extern const char *const history_map_names[HISTORY_MAPS];

/* The agent hands over the history's maps, and then meta. */
#define HISTORY_FDS (HISTORY_MAPS + 1)

/* Opens those pins of a monitor, or none of them. */
int history_open_pins(const char *directory, int fds[static HISTORY_FDS]);

/* The slots as they were between two evictions. Each array has 1 + census.used elements. */
struct cgroup_table {
	struct perfpin_census census;
	struct perfpin_cgroup_slot *slots;
	struct perfpin_cgroup_stats *stats; /* without a history, nothing in them is measured */
	struct perfpin_history_info info;   /* as of just before; rows is 0 without a history */
};

int cgroup_table_copy(struct perfpin_reader *reader, struct cgroup_table *table);
void cgroup_table_release(struct cgroup_table *table);

/* Writes the path backwards from the end of buffer. Returns NULL if the slot leads to no root. */
const char *cgroup_table_path(const struct cgroup_table *table, __u32 index,
			      char buffer[static PATH_MAX]);

struct history_rows {
	/*
	 * Sorted by time. The row of a cgroup that has lost its slot has slot 0, and for its parent
	 * the nearest ancestor that still has one.
	 */
	struct perfpin_history_row *all;
	size_t count;
	__u64 since_ns; /* no later window lacks a row */
};

/*
 * Copies the rows of the windows that start in [from_ns, to_ns). They follow each slot's latest
 * earlier row, if that is needed to know its memory. Returns -ENODATA without a history.
 */
int history_rows_copy(const struct perfpin_reader *reader, const struct cgroup_table *table,
		      __u64 from_ns, __u64 to_ns, struct history_rows *rows);
void history_rows_release(struct history_rows *rows);

/*
 * Replaces the table's totals with those of the windows that start in [from_ns, to_ns). Sets
 * has_rows[] of the slots that were active in them.
 */
int history_narrow(const struct perfpin_reader *reader, struct cgroup_table *table, __u64 from_ns,
		   __u64 to_ns, bool *has_rows);

/* history_maps.c */

/* Maps the history if that is still to do, and copies its info. Leaves *ret alone if it has none. */
int history_read_info(struct perfpin_reader *reader, struct perfpin_history_info *ret);
