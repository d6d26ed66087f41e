// SPDX-License-Identifier: MIT
#include "fake_monitor.h"
#include "reader/position.h"
#include "unit.h"

/* No monitor is there, so only a cursor that follows can be opened. */
static int open_at(const struct counts_position *position, size_t size, const char *name,
		   enum perfpin_store store)
{
	const struct perfpin_reader_opts monitor = {
		.size = sizeof(monitor), .root = "/nowhere", .name = name, .store = store
	};
	const struct perfpin_counts_cursor_opts opts = { .size = sizeof(opts),
							 .position = position,
							 .position_size = size,
							 .flags = PERFPIN_COUNTS_FOLLOW };
	struct perfpin_counts_cursor *cursor = NULL;
	int err = perfpin_counts_cursor_open(&monitor, &opts, &cursor);

	perfpin_counts_cursor_close(cursor);
	return err;
}

TEST(a_position_that_is_cut_foreign_or_newer_is_refused)
{
	struct counts_position position = position_new();

	memcpy(position.name, "web", sizeof("web"));
	assert_int_equal(open_at(&position, sizeof(position), "web", 0), 0);
	assert_int_equal(open_at(&position, sizeof(position), "db", 0), -ESTALE);
	assert_int_equal(open_at(&position, sizeof(position), "web", PERFPIN_STORE_WAITS), -ESTALE);
	assert_int_equal(open_at(NULL, 0, "web", PERFPIN_STORE_EXITS), -EOPNOTSUPP);
	for (size_t size = 1; size < sizeof(position); size++)
		assert_int_equal(open_at(&position, size, "web", 0), -EBADMSG);
	position.version++;
	assert_int_equal(open_at(&position, sizeof(position), "web", 0), -EPROTO);
	position.magic[0]++;
	assert_int_equal(open_at(&position, sizeof(position), "web", 0), -EBADMSG);
}

TEST(a_position_in_another_monitor_says_whether_that_was_read_to_its_end)
{
	AUTO(fake_release) struct fake_monitor fake;
	struct counts_position position;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	position_begin(&position, fake.reader, 0);
	assert_int_equal(position_follow(&position, fake.reader), 0);
	position.started_ns++;
	position.next_ns = 5000;
	assert_int_equal(position_follow(&position, fake.reader),
			 PERFPIN_BATCH_NEW_MONITOR | PERFPIN_BATCH_MISSED_END);
	assert_int_equal(position.next_ns, 0);
	position.boot_id[0] = 'a';
	position.has_ended = true;
	assert_int_equal(position_follow(&position, fake.reader), PERFPIN_BATCH_NEW_MONITOR);
	assert_false(position.has_ended);
	/* No batch has been read meanwhile, so the saved position must still tell of both. */
	assert_int_equal(position.flags, PERFPIN_BATCH_NEW_MONITOR | PERFPIN_BATCH_MISSED_END);
	position_pass(&position, &(struct counts_span){});
	assert_int_equal(position.flags, 0);
}

TEST(only_one_way_to_begin_depends_on_what_has_been_overwritten)
{
	AUTO(fake_release) struct fake_monitor fake;
	struct counts_position position;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	for (__u64 now_ns = 0; now_ns < 100ULL * FAKE_WINDOW_NS; now_ns += 100)
		fake_sample(&fake, now_ns + 1, 1, "comm", "file", now_ns);
	position_begin(&position, fake.reader, 0);
	assert_true(position.next_ns > 0);
	position_seek(&position, fake.reader, 0);
	assert_int_equal(position.next_ns, 0);
}

static int add_count(const struct perfpin_entry *entry, void *samples)
{
	*(__u64 *)samples += entry->count;
	return 0;
}

/* The fake's times are the first microseconds after boot, so each of its windows has closed. */
TEST(read_and_lost_add_up_however_often_the_counts_are_lapped)
{
	const struct counts_pace pace = { .interval_ns = 1 };
	AUTO(fake_release) struct fake_monitor fake;
	struct counts_position position;
	__u64 read = 0, lost = 0, now_ns = 0;
	struct counts_span span;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	position_begin(&position, fake.reader, 0);
	for (int windows = 1; windows < 60; windows += 3) {
		for (const __u64 end_ns = now_ns + 1ULL * windows * FAKE_WINDOW_NS; now_ns < end_ns;
		     now_ns += 100)
			fake_sample(&fake, now_ns + 1, 1, "comm", "file", now_ns);
		while (position.next_ns < now_ns) {
			__u64 samples = 0;

			assert_int_equal(position_next(&position, fake.reader, &pace, &span), 0);
			counts_visit_stored(fake.reader, span.from_ns, span.to_ns, add_count,
					    &samples);
			lost += position_count(&position, fake.reader, &span, samples);
			position_pass(&position, &span);
			read += samples;
		}
		assert_int_equal(read + lost, fake.health->stored);
	}
	assert_true(read > 1000 && lost > 1000);
}

RUN_TESTS()
