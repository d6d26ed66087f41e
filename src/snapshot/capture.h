/* SPDX-License-Identifier: MIT */
/* Takes a snapshot of a monitor. */
#pragma once

#include "query/query.h"
#include "reader/snapshot.h"
#include "reader/stores.h"
#include "symbols/names.h"

struct column {
	char *data;
	size_t size;
	size_t capacity;
};

struct view;

struct capture_options {
	struct names *names; /* and its reader */
	const struct status *status;
	/* A part of a window is taken from the single samples, as far as they are retained. */
	struct resolved_query query;
	const char *reason;
	const struct column *cursors; /* by store, saved at the interval's start; or NULL */
	__u64 reason_ns;
	const struct view *view; /* set by view_take() */
	const char *only_event;	 /* set by snapshot_take(), if it leaves others out */
	/*
	 * The paths of the snapshots that hold the earlier parts of the first window. If any of
	 * those or this one lost samples, this one gets the window's counts minus theirs.
	 */
	struct words earlier_parts;
	bool earlier_parts_lack;
};

/* A snapshot before it is packed. */
struct draft {
	struct perfpin_snapshot of;
	struct column sections[SECTIONS];
	struct column cursors[STORES]; /* saved at its end */
	__u64 samples;		       /* of every store */
};

/* Widens an interval to whole windows. */
struct interval whole_windows(struct interval interval, const struct status *status);

/* Widens each end of an interval that splits a window whose single samples are overwritten. */
struct interval exact_where_retained(struct interval interval, const struct status *status);

/* Neither logs. -EFBIG means too large for any reader. Check out for write errors with ferror(). */
int snapshot_take(const struct capture_options *options, struct draft *draft);
int snapshot_pack(const struct draft *draft, FILE *out);
void draft_release(struct draft *draft);

/* The part of snapshot_take() for one store: that of options->names->reader. */
int snapshot_take_store(const struct capture_options *options, struct draft *draft);
