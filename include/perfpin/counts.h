/* SPDX-License-Identifier: MIT */
/*
 * A cursor over a monitor's counts, which gives each sample exactly once. The counts of the open
 * window grow in place, so the cursor gives only windows that have closed, a batch at a time.
 */
#ifndef PERFPIN_COUNTS_H
#define PERFPIN_COUNTS_H

#include <perfpin/perfpin.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfpin_counts_cursor;

/* Waits for a monitor of the name if there is none, and goes on with the next after a `stop`. */
#define PERFPIN_COUNTS_FOLLOW 1

/* No saved position is larger, in this release or a later one. */
#define PERFPIN_COUNTS_POSITION_SIZE 512

struct perfpin_counts_cursor_opts {
	size_t size;	      /* sizeof this struct, as the caller compiled it */
	const void *position; /* from perfpin_counts_cursor_save() */
	size_t position_size; /* or 0 to begin at from_ns */
	__u64 from_ns;	      /* a time in the first window; 0 for the oldest that is whole */
	__u64 interval_ns;    /* of a batch, rounded up to whole windows; 0 selects 10 s */
	__u64 delay_ns;	      /* holds each batch back, so that its symbols can reach the cache */
	__u64 flags;	      /* any of PERFPIN_COUNTS_* */
};

/*
 * Opens the monitor as perfpin_reader_open() does, and fails as that does. opts may be NULL.
 *
 * -EBADMSG: not a saved position. -EPROTO: one of a later version. -ESTALE: one of another name or
 * store, or without PERFPIN_COUNTS_FOLLOW, of another monitor. -EOPNOTSUPP: a snapshot, or the
 * store of exits; perfpin_cursor_open() reads those. -EINVAL: an unknown flag, an interval or
 * delay of over a year, or descriptors to follow.
 */
PERFPIN_API int perfpin_counts_cursor_open(const struct perfpin_reader_opts *monitor,
					   const struct perfpin_counts_cursor_opts *opts,
					   struct perfpin_counts_cursor **ret);
PERFPIN_API void perfpin_counts_cursor_close(struct perfpin_counts_cursor *cursor);

/*
 * The reader that the entries come from, or NULL while there has been no monitor. It is the
 * cursor's. Each read makes it forget its files, and may replace it before the first visit.
 */
PERFPIN_API struct perfpin_reader *
perfpin_counts_cursor_reader(struct perfpin_counts_cursor *cursor);

/*
 * A descriptor for poll() and epoll, which is the cursor's. It is readable from the start, and
 * until a read fails. It then stays quiet for at least a second and less than two.
 */
PERFPIN_API int perfpin_counts_cursor_fd(const struct perfpin_counts_cursor *cursor);

enum perfpin_batch_flag {
	PERFPIN_BATCH_NEW_MONITOR = 1 << 0, /* the batch before was of another monitor */
	/* That one was not read to its end, and what it recorded last cannot be counted. */
	PERFPIN_BATCH_MISSED_END = 1 << 1,
	PERFPIN_BATCH_LAST = 1 << 2, /* the monitor has stopped, and has no more */
};

struct perfpin_batch {
	/* Unique to the host's boot, the monitor, the store and from_ns. It can be a file's name. */
	char id[96];
	__u64 from_ns;
	__u64 to_ns;
	__s64 epoch_offset_ns; /* add it to those for the time since the epoch */
	__u64 samples;	       /* the sum of the entries' counts */
	__u64 lost;  /* samples before to_ns that were overwritten before they were read */
	__u64 flags; /* enum perfpin_batch_flag */
};

/*
 * Visits the entries of the next batch, in no set order, and moves past it. *ret is valid until the
 * next call. Over a monitor's batches, samples + lost = stored. A batch that is read again from an
 * older position has the same id, and the same samples unless they have been overwritten.
 *
 * -EAGAIN: no batch is due. -ESHUTDOWN: without PERFPIN_COUNTS_FOLLOW, the last has been read.
 * After any failure, the visitor's too, the next call begins the same batch again.
 *
 * A wait is in the window in which its thread ran again, with its whole length. Memory growth is
 * held back for as long as it can be taken back.
 */
PERFPIN_API int perfpin_counts_cursor_read(struct perfpin_counts_cursor *cursor,
					   perfpin_visit_fn visit, void *context,
					   const struct perfpin_batch **ret);

/* Saves the position after the last batch. Sets *size; -ERANGE if the buffer is smaller. */
PERFPIN_API int perfpin_counts_cursor_save(const struct perfpin_counts_cursor *cursor, void *buffer,
					   size_t *size);

#ifdef __cplusplus
}
#endif

#endif /* PERFPIN_COUNTS_H */
