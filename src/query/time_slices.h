/* SPDX-License-Identifier: MIT */
/*
 * Divides time among overlapping snapshots of one series, so that each sample counts once. Where
 * several cover a time, the one that ends first is used, because the least had been overwritten
 * when it was taken.
 */
#pragma once

#include "query/snapshot_list.h"

struct slicer {
	struct snapshot_info *first; /* sorted by end time */
	struct snapshot_info *end;
	bool of_singles; /* else counts are read, and a window splits only where its samples remain */
	__u64 at_ns;
};

/* A slice begins where the previous one ended, unless part of a window has to be left out. */
struct time_slice {
	struct snapshot_info *info;
	struct interval interval;
};

/* Call this again after changing at_ns, or a snapshot's is_corrupt. */
void slicer_begin(struct slicer *slicer);

/* Returns false after the last slice. A snapshot can get several slices, or none. */
bool slicer_next(struct slicer *slicer, struct time_slice *ret);
