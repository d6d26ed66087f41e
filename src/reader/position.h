/* SPDX-License-Identifier: MIT */
/* How far a monitor's counts have been read. The counts cursor and `perfpin push` share this. */
#pragma once

#include <perfpin/counts.h>

#include "base/base.h"

/* This is saved as it is. One without a name is in no monitor yet. */
struct counts_position {
	char magic[8];
	__u32 version;
	__u32 store;
	char name[PERFPIN_NAME_SIZE]; /* with the next two, tells one monitor from another */
	char boot_id[40];
	__u64 started_ns;
	__u64 next_ns;	/* the start of the first window that has not been read */
	__u64 stored;	/* how many of the samples before that were read, or are counted as lost */
	__u8 has_gap;	/* some samples before it were overwritten, and are not yet counted */
	__u8 has_ended; /* the monitor has stopped, and all of it has been read */
	__u8 flags;	/* enum perfpin_batch_flag, for the next batch */
	__u8 reserved[5];
};

PERFPIN_ASSERT_SIZE(counts_position, 152);

/* A position in no monitor. */
struct counts_position position_new(void);

/* Returns -EBADMSG, or -EPROTO for a later version. */
int position_load(struct counts_position *position, const void *saved, size_t size);

/* Moves to the window of from_ns, or to the monitor's first if that is later. */
void position_seek(struct counts_position *position, struct perfpin_reader *reader, __u64 from_ns);

/* The same, but not to a window of which some samples have been overwritten. */
void position_begin(struct counts_position *position, struct perfpin_reader *reader, __u64 from_ns);

/*
 * If the position is of another monitor, moves it to the start of this one. Returns the flags that
 * this adds to the next batch, or 0.
 */
unsigned int position_follow(struct counts_position *position, struct perfpin_reader *reader);

struct counts_pace {
	__u64 interval_ns; /* 0 selects the default */
	__u64 delay_ns;
	bool is_eager; /* takes the windows that have closed, even if they are less than an interval
			*/
	bool is_replaced; /* the monitor has lost its name, and counts as stopped */
};

/* The windows of one batch. */
struct counts_span {
	__u64 from_ns;
	__u64 to_ns;
	bool is_last;
	__u64 wait_ns; /* after -EAGAIN, how long until they are due */
};

/* Finds the next batch. Returns -EAGAIN if it is not due, and -ESHUTDOWN after the last. */
int position_next(const struct counts_position *position, struct perfpin_reader *reader,
		  const struct counts_pace *pace, struct counts_span *span);

/* Notes how many samples were read in the span. Returns how many are newly known to be lost. */
__u64 position_count(struct counts_position *position, struct perfpin_reader *reader,
		     const struct counts_span *span, __u64 samples);

void position_pass(struct counts_position *position, const struct counts_span *span);
