// SPDX-License-Identifier: MIT
#include "reader/position.h"

#include "base/host.h"
#include "reader/private.h"

#define POSITION_MAGIC	 "pfcounts"
#define POSITION_VERSION 1

#define DEFAULT_INTERVAL_NS (10 * NSEC_PER_SEC)

/* A sample that began before its window's end has been stored by this long after it. */
#define SETTLE_NS (100 * NSEC_PER_MSEC)

/* What can be read of a monitor at one moment. */
struct extent {
	bool has_stopped;
	__u64 now_ns;
	__u64 closed_ns;      /* the end of the last window that can get no more samples */
	__u64 overwritten_ns; /* some samples before this time are gone; 0 if none is */
	__u64 whole_ns;	      /* the start of the first window that has all of its samples */
};

static struct extent read_extent(struct perfpin_reader *reader, bool is_replaced)
{
	const struct perfpin_meta *meta = perfpin_reader_meta(reader);
	const __u64 window_ns = reader->window_ns, started_ns = meta->started_ns;
	const bool is_dropped = reader->store && !meta_has_store(meta, reader->store);
	struct extent extent = { .has_stopped = is_replaced || is_dropped || !meta->generation,
				 .now_ns = host_now_ns() };

	/* This comes after the clock, because it waits for a sample that a stalled CPU has begun. */
	for (__u32 i = 0; i < reader->layout.banks; i++) {
		const struct perfpin_bank *bank = perfpin_reader_bank(reader, i);

		if (bank->profile_since_ns > started_ns)
			extent.overwritten_ns = MAX(extent.overwritten_ns, bank->profile_since_ns);
	}
	extent.overwritten_ns = MIN(extent.overwritten_ns, extent.now_ns);
	extent.whole_ns =
		roundup(extent.overwritten_ns, window_ns) ?: rounddown(started_ns, window_ns);
	extent.closed_ns = extent.has_stopped ? roundup(extent.now_ns + SETTLE_NS, window_ns) :
						rounddown(extent.now_ns - SETTLE_NS, window_ns);
	return extent;
}

static int count_entry(const struct perfpin_entry *entry, void *samples)
{
	*(__u64 *)samples += entry->count;
	return 0;
}

/*
 * Finds how many samples the monitor stored before a window's start. It counts back from the open
 * window, which the flight recorder usually reaches, so that new samples cannot disturb the count.
 */
static int count_stored_before(struct perfpin_reader *reader, __u64 ns, __u64 *ret)
{
	const __u64 closed_ns = read_extent(reader, false).closed_ns, open_ns = MAX(ns, closed_ns);
	__u64 stored, between = 0;
	int err = reader_samples_before(reader, open_ns, &stored);

	if (err)
		return err;
	err = counts_visit_stored(reader, ns, open_ns, count_entry, &between);
	if (err)
		return err;
	if (read_extent(reader, false).overwritten_ns > ns || between > stored)
		return -ESTALE;
	*ret = stored - between;
	return 0;
}

struct counts_position position_new(void)
{
	struct counts_position position = { .version = POSITION_VERSION };

	memcpy(position.magic, POSITION_MAGIC, sizeof(position.magic));
	return position;
}

int position_load(struct counts_position *position, const void *saved, size_t size)
{
	struct counts_position copy = {};

	if (!saved || size < offsetof(struct counts_position, store))
		return -EBADMSG;
	/* A later release may append fields within the same version. */
	memcpy(&copy, saved, MIN(size, sizeof(copy)));
	if (memcmp(copy.magic, POSITION_MAGIC, sizeof(copy.magic)) != 0)
		return -EBADMSG;
	if (copy.version != POSITION_VERSION)
		return copy.version > POSITION_VERSION ? -EPROTO : -EBADMSG;
	if (size < sizeof(copy) || copy.next_ns > INT64_MAX)
		return -EBADMSG;
	TERMINATE(copy.name);
	TERMINATE(copy.boot_id);
	*position = copy;
	return 0;
}

static void move_to_start(struct counts_position *position, const struct perfpin_reader *reader)
{
	*position = position_new();
	position->store = reader->store;
	memcpy(position->name, reader->meta.name, sizeof(position->name));
	memcpy(position->boot_id, reader->meta.boot_id, sizeof(position->boot_id));
	position->started_ns = reader->meta.started_ns;
	position->next_ns = rounddown(position->started_ns, reader->window_ns);
}

void position_seek(struct counts_position *position, struct perfpin_reader *reader, __u64 from_ns)
{
	move_to_start(position, reader);
	from_ns = rounddown(MIN(from_ns, INT64_MAX), reader->window_ns);
	if (from_ns <= position->next_ns)
		return;
	position->next_ns = from_ns;
	/* If this fails, the ring is lapped within a window, and all so far counts as lost. */
	count_stored_before(reader, from_ns, &position->stored);
}

void position_begin(struct counts_position *position, struct perfpin_reader *reader, __u64 from_ns)
{
	const __u64 whole_ns = read_extent(reader, false).whole_ns;

	position_seek(position, reader, MAX(from_ns, whole_ns));
}

unsigned int position_follow(struct counts_position *position, struct perfpin_reader *reader)
{
	const unsigned int flags =
		PERFPIN_BATCH_NEW_MONITOR | (position->has_ended ? 0 : PERFPIN_BATCH_MISSED_END);
	const unsigned int earlier_flags = position->flags;

	if (position->started_ns == reader->meta.started_ns &&
	    streq(position->boot_id, reader->meta.boot_id))
		return 0;
	move_to_start(position, reader);
	position->flags = earlier_flags | flags;
	return flags;
}

int position_next(const struct counts_position *position, struct perfpin_reader *reader,
		  const struct counts_pace *pace, struct counts_span *span)
{
	const struct extent extent = read_extent(reader, pace->is_replaced);
	const __u64 from_ns = position->next_ns;
	const __u64 end_ns =
		from_ns + roundup(pace->interval_ns ?: DEFAULT_INTERVAL_NS, reader->window_ns);
	const __u64 due_ns = end_ns + SETTLE_NS + pace->delay_ns;
	/* What is left of the windows that are partly overwritten goes as one batch. */
	const __u64 to_ns = MAX(end_ns, extent.whole_ns);

	*span = (struct counts_span){ .from_ns = from_ns,
				      .to_ns = MAX(from_ns, MIN(to_ns, extent.closed_ns)),
				      .is_last = extent.has_stopped && to_ns >= extent.closed_ns,
				      .wait_ns = due_ns - MIN(due_ns, extent.now_ns) };
	if (position->has_ended)
		return -ESHUTDOWN;
	if (extent.has_stopped)
		return 0;
	return span->to_ns == from_ns || (span->wait_ns && !pace->is_eager) ? -EAGAIN : 0;
}

__u64 position_count(struct counts_position *position, struct perfpin_reader *reader,
		     const struct counts_span *span, __u64 samples)
{
	__u64 stored, lost;

	position->stored += samples;
	position->has_gap |= read_extent(reader, false).overwritten_ns > span->from_ns;
	/* If the count fails, a later batch has the loss. */
	if (!position->has_gap || count_stored_before(reader, span->to_ns, &stored))
		return 0;
	lost = stored - MIN(stored, position->stored);
	position->stored += lost;
	position->has_gap = false;
	return lost;
}

void position_pass(struct counts_position *position, const struct counts_span *span)
{
	position->next_ns = span->to_ns;
	position->has_ended = span->is_last;
	position->flags = 0;
}
