// SPDX-License-Identifier: MIT
/* Waits that span windows: each moment counts once, and a forged span is bounded. */
#include "query/waits.h"

#include "fake_monitor.h"
#include "unit.h"

/* The made-up times lie in the host's first second, so none is in the future. */
#define WINDOW_NS (10 * NSEC_PER_MSEC)
#define WINDOWS	  6
#define THREADS	  8

#define MS(n) ((n)*NSEC_PER_MSEC)

struct waits {
	struct fake_monitor monitor;
	struct fake_monitor store;
};

static void waits_open(struct waits *waits, __u64 started_ns)
{
	fake_create(&waits->monitor);
	fake_create(&waits->store);
	waits->store.meta->config.window_ns = WINDOW_NS;
	waits->store.meta->started_ns = started_ns;
	assert_int_equal(fake_open(&waits->monitor), 0);
	assert_int_equal(fake_open_store(&waits->monitor, PERFPIN_STORE_WAITS, &waits->store), 0);
}

static void waits_release(struct waits *waits)
{
	fake_release(&waits->monitor);
}

static __u64 overlap(struct interval a, struct interval b)
{
	const __u64 from_ns = MAX(a.from_ns, b.from_ns), to_ns = MIN(a.to_ns, b.to_ns);

	return to_ns - MIN(from_ns, to_ns);
}

struct totals {
	__u64 ns[THREADS][WINDOWS];
};

static int add_count(const struct perfpin_entry *entry, void *context)
{
	struct totals *totals = context;

	assert_in_range(entry->time_ns / WINDOW_NS, 0, WINDOWS - 1);
	totals->ns[entry->pid][entry->time_ns / WINDOW_NS] += entry->weight;
	return 0;
}

static int add_part(const struct perfpin_entry *entry, void *context)
{
	return wait_each_step(entry, WINDOW_NS, WINDOW_NS, add_count, context);
}

/* Each thread waits once. */
static const struct {
	struct interval span;
	__u64 ran_ns;
} cases[THREADS] = {
	{ { MS(12), MS(18) }, MS(18) }, /* within a window */
	{ { MS(17), MS(24) }, MS(24) }, /* across one edge */
	{ { MS(20), MS(30) }, MS(30) }, /* from edge to edge */
	{ { MS(23), MS(28) }, MS(33) }, /* it ran again only in the next window */
	{ { MS(3), MS(46) }, MS(46) },	/* through whole windows */
	{ { MS(36), MS(49) }, MS(51) }, /* it ran again in the open window */
	{ { MS(8), MS(53) }, MS(54) },	/* it ended there */
	{ { MS(52), MS(55) }, MS(55) }, /* and began there */
};

#define NOW_NS MS(57)

static void check_interval(struct waits *waits, const struct status *status, struct interval all)
{
	const struct interval windows = { roundup(all.from_ns, WINDOW_NS),
					  rounddown(all.to_ns, WINDOW_NS) };
	struct totals totals = {};

	assert_int_equal(waits_scan(&(struct wait_scan){ .reader = waits->store.reader,
							 .status = status,
							 .all = all,
							 .windows = windows,
							 .context = &totals,
							 .visit_count = add_count,
							 .visit_part = add_part }),
			 0);
	for (size_t thread = 0; thread < THREADS; thread++) {
		for (__u64 i = 0; i < WINDOWS; i++) {
			const struct interval part = { MAX(i * WINDOW_NS, all.from_ns),
						       MIN((i + 1) * WINDOW_NS, all.to_ns) };

			assert_int_equal(totals.ns[thread][i], overlap(cases[thread].span, part));
		}
	}
}

TEST(every_interval_has_just_its_part_of_a_wait_in_each_window)
{
	/* In the second, the single waits are said not to reach back, so the open window's counts
	 * are read. */
	static const __u64 samples_since_ns[] = { 0, MS(52) };
	struct status status = { .meta.config.window_ns = WINDOW_NS,
				 .earliest_ns = 1,
				 .now_ns = NOW_NS };
	AUTO(waits_release) struct waits waits;

	waits_open(&waits, status.earliest_ns);
	for_each_row(row, cases)
		fake_wait(&waits.store, row - cases, row->span.from_ns, row->span.to_ns,
			  row->ran_ns);
	for_each_row(since_ns, samples_since_ns) {
		status.samples_since_ns = *since_ns;
		for (__u64 from = 0; from < NOW_NS; from += MS(1))
			for (__u64 to = from + MS(1); to <= WINDOWS * WINDOW_NS; to += MS(1))
				check_interval(&waits, &status, (struct interval){ from, to });
	}
}

/* Ends a scan that would take very long. */
static int count_few(const struct perfpin_entry *entry, void *context)
{
	unsigned int *entries = context;

	return ++*entries > WINDOWS ? -ELOOP : 0;
}

static unsigned int count_entries(struct waits *waits)
{
	unsigned int entries = 0;

	assert_int_equal(perfpin_reader_counts(waits->store.reader, 0, FOREVER, count_few,
					       &entries),
			 0);
	return entries;
}

TEST(a_wait_that_ends_in_the_future_is_skipped)
{
	AUTO(waits_release) struct waits waits;
	struct perfpin_wait_record *record;

	waits_open(&waits, 1);
	record = fake_wait(&waits.store, 1, MS(5), MS(25), MS(25));
	assert_int_equal(count_entries(&waits), 3);
	record->count.header.value = record->last_window = UINT32_MAX;
	record->count.weight = UINT64_MAX;
	assert_int_equal(count_entries(&waits), 0);
}

TEST(a_wait_has_no_windows_before_the_monitor_started)
{
	AUTO(waits_release) struct waits waits;

	waits_open(&waits, MS(905));
	fake_wait(&waits.store, 1, 0, MS(925), MS(925));
	assert_int_equal(count_entries(&waits), 3);
}

RUN_TESTS()
