/* SPDX-License-Identifier: MIT */
/*
 * Dividing time among snapshots of one monitor and selection, so that each sample counts once. Of
 * those that have a time, the one that ends first answers for it: it had overwritten the least.
 */
#pragma once

#include "query/snapshot_list.h"

struct slicer {
	struct snapshot_info *first; /* in order of their ends */
	struct snapshot_info *end;
	bool of_singles; /* else of counts, which can be split only where single samples are left */
	__u64 at_ns;
};

/* It begins where the last one ended, unless part of a window has to be left out. */
struct time_slice {
	struct snapshot_info *info;
	struct interval interval;
};

/* Call it again after a change to at_ns, or to a piece's is_corrupt. */
void slicer_begin(struct slicer *slicer);

/* False after the last. A piece can have several shares, or none. */
bool slicer_next(struct slicer *slicer, struct time_slice *ret);
