// SPDX-License-Identifier: MIT
#include "query/waits.h"

#include "reader/reader.h"
#include "reader/threads.h"
#include "symbols/wait_kinds.h"

struct scan_state {
	struct wait_scan scan;
	__u64 counted_before_ns; /* the counts give the waits of threads that ran again earlier */
	struct dict seen;	 /* the tid of a waiting thread -> when it was seen */
};

static void scan_release(struct scan_state *state)
{
	dict_clear(&state->seen, NULL);
}

struct interval wait_span(const struct perfpin_entry *entry)
{
	const struct perfpin_wait *wait = wait_of_entry(entry);
	const __u64 delay_ns = wait ? wait->delay_us * NSEC_PER_USEC : 0;
	const __u64 end_ns = entry->time_ns - MIN(delay_ns, entry->time_ns);

	return (struct interval){ .from_ns = end_ns - MIN(entry->weight, end_ns), .to_ns = end_ns };
}

int wait_each_step(const struct perfpin_entry *entry, __u64 window_ns, __u64 step_ns,
		   perfpin_visit_fn visit, void *context)
{
	const struct interval span = wait_span(entry);
	struct perfpin_wait wait = *wait_of_entry(entry);
	struct perfpin_entry part = *entry;
	int err = 0;

	wait.delay_us = 0;
	part.details = &wait;
	part.details_size = sizeof(wait);
	for (part.time_ns = span.from_ns; !err && part.time_ns < span.to_ns;
	     part.time_ns += part.weight) {
		const __u64 within_ns = part.time_ns % window_ns;

		part.weight = MIN(step_ns - within_ns % step_ns, window_ns - within_ns);
		part.weight = MIN(part.weight, span.to_ns - part.time_ns);
		err = visit(&part, context);
	}
	return err;
}

/* Visits the part of a wait that lies within the bounds, if any does. */
static int visit_within(const struct wait_scan *scan, const struct perfpin_entry *entry,
			struct interval bounds, perfpin_visit_fn visit)
{
	const struct interval span = wait_span(entry);
	const __u64 from_ns = MAX(span.from_ns, MAX(bounds.from_ns, scan->all.from_ns));
	const __u64 to_ns = MIN(span.to_ns, MIN(bounds.to_ns, scan->all.to_ns));
	struct perfpin_wait wait = *wait_of_entry(entry);
	struct perfpin_entry part = *entry;

	if (from_ns >= to_ns || !visit)
		return 0;
	part.time_ns = MIN(entry->time_ns, MIN(bounds.to_ns, scan->all.to_ns));
	part.weight = to_ns - from_ns;
	wait.delay_us = (part.time_ns - to_ns) / NSEC_PER_USEC;
	part.details = &wait;
	part.details_size = sizeof(wait);
	return visit(&part, scan->context);
}

/* A snapshot has a count for each window of a wait. A forged length would take forever to split. */
static bool is_valid(const struct wait_scan *scan, const struct perfpin_entry *entry)
{
	const struct snapshot *snapshot = reader_snapshot(scan->reader);

	return wait_of_entry(entry) &&
	       (!snapshot ||
		entry->weight / reader_window_ns(scan->reader) <= COUNT_OF(snapshot, COUNTS));
}

static int visit_single(const struct wait_scan *scan, const struct perfpin_entry *entry,
			bool is_counted)
{
	const struct interval before = { .to_ns = scan->windows.from_ns };
	const struct interval after = { .from_ns = scan->windows.to_ns, .to_ns = FOREVER };
	int err;

	if (!is_valid(scan, entry))
		return 0;
	err = visit_within(scan, entry, scan->all, scan->visit_wait);
	if (err)
		return err;
	if (!is_counted || scan->windows.from_ns >= scan->windows.to_ns)
		return visit_within(scan, entry, scan->all, scan->visit_part);
	err = visit_within(scan, entry, before, scan->visit_part);
	if (err)
		return err;
	return visit_within(scan, entry, after, scan->visit_part);
}

static int visit_ended(const struct perfpin_entry *entry, void *context)
{
	struct scan_state *state = context;
	const struct wait_scan *scan = &state->scan;

	if (entry->lost)
		return scan->visit_loss(entry, scan->context);
	if (state->seen.count) {
		const __u64 *seen_ns = dict_get(&state->seen, &entry->tid, sizeof(entry->tid),
						sizeof(*seen_ns), NULL);

		if (!seen_ns)
			return -ENOMEM;
		/* It was visited while it still lasted. */
		if (*seen_ns && entry->time_ns >= *seen_ns)
			return 0;
	}
	return visit_single(scan, entry, entry->time_ns < state->counted_before_ns);
}

static int visit_open(const struct perfpin_entry *entry, void *context)
{
	struct scan_state *state = context;
	__u64 *seen_ns =
		dict_get(&state->seen, &entry->tid, sizeof(entry->tid), sizeof(*seen_ns), NULL);

	if (!seen_ns)
		return -ENOMEM;
	*seen_ns = entry->time_ns;
	return visit_single(&state->scan, entry, false);
}

/*
 * The counts of the open window grow while they are read, so nothing would tell whether they hold a
 * wait that ends meanwhile. Its single waits do tell, where they are all retained.
 */
static __u64 choose_counted_before(const struct status *status)
{
	const __u64 open_ns = rounddown(status->now_ns, status->meta.config.window_ns);

	if (status->snapshot || !open_ns ||
	    status->samples_since_ns > MAX(open_ns, status->earliest_ns))
		return FOREVER;
	return open_ns;
}

/* Returns the time of the first single wait that is needed, or FOREVER. */
static __u64 first_single(const struct scan_state *state)
{
	const struct wait_scan *scan = &state->scan;
	__u64 from_ns = state->counted_before_ns;

	if (scan->visit_wait || scan->all.from_ns < scan->windows.from_ns)
		return scan->all.from_ns;
	if (scan->windows.to_ns < scan->all.to_ns)
		from_ns = MIN(from_ns, scan->windows.to_ns);
	return MAX(from_ns, scan->all.from_ns);
}

int waits_scan(const struct wait_scan *scan)
{
	const struct status *status = scan->status;
	AUTO(scan_release)
	struct scan_state state = { .scan = *scan,
				    .counted_before_ns = choose_counted_before(status) };
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	int err = 0;

	state.scan.all.from_ns = MAX(scan->all.from_ns, status->earliest_ns);
	state.scan.all.to_ns = MIN(scan->all.to_ns, status->now_ns);
	/* Read the single waits first, because they are overwritten sooner than the counts. */
	if (first_single(&state) != FOREVER)
		err = perfpin_cursor_open(scan->reader, first_single(&state), &cursor);
	if (!err && cursor)
		err = perfpin_cursor_read(cursor, visit_ended, &state);
	if (!err && scan->windows.from_ns < scan->windows.to_ns)
		err = reader_counts_before(scan->reader, scan->windows.from_ns, scan->windows.to_ns,
					   state.counted_before_ns, scan->visit_count,
					   scan->context);
	if (err || status->snapshot)
		return err;
	err = reader_open_waits(scan->reader, visit_open, &state);
	/* A wait that has ended since the first read was neither there nor among the open ones. */
	if (!err && cursor)
		err = perfpin_cursor_read(cursor, visit_ended, &state);
	return err;
}
