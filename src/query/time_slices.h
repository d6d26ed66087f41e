/* SPDX-License-Identifier: MIT */
/*
 * Dividing time among snapshots of one monitor and selection, so that each sample counts once. Of
 * those that have a time, the one that ends first answers for it: it had overwritten the least.
 */
#pragma once

#include "query/snapshot_list.h"

struct division {
	struct piece *first; /* in order of their ends */
	struct piece *end;
	bool of_singles; /* else of counts, which can be split only where single samples are left */
	__u64 at_ns;
};

/* It begins where the last one ended, unless part of a window has to be left out. */
struct share {
	struct piece *piece;
	struct interval interval;
};

/* Call it again after a change to at_ns, or to a piece's is_spoilt. */
void division_begin(struct division *division);

/* False after the last. A piece can have several shares, or none. */
bool division_next(struct division *division, struct share *ret);
