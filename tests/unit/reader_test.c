// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/time.h>

#include "fake_monitor.h"
#include "unit.h"

struct tally {
	__u64 read;
	__u64 lost;
	__u64 last_pid;
};

/* Sample N has pid N and offset 2N, so any mix-up shows. */
static void write_samples(struct fake_monitor *fake, __u64 count)
{
	while (count--) {
		__u64 number = fake->health->stored + 1;

		fake_sample(fake, 100 * number, number, "comm", "file", 2 * number);
	}
}

static int check_entry(const struct perfpin_entry *entry, void *context)
{
	struct tally *tally = context;

	tally->lost += entry->lost;
	if (entry->lost)
		return 0;
	tally->read += entry->count;
	tally->last_pid = entry->pid;
	assert_int_equal(entry->user.depth, 2);
	assert_int_equal(entry->user.frames[0].offset, 2 * entry->pid);
	assert_int_equal(entry->user.frames[1].offset, 2 * entry->pid + 1);
	assert_string_equal(entry->user.frames[1].file->path, "/nowhere/file");
	assert_string_equal(entry->cgroup, "/a");
	return 0;
}

TEST(another_abi_or_a_wrong_layout_is_refused)
{
	struct fake_monitor fake;

	fake_create(&fake);
	fake.meta->abi++;
	assert_int_equal(fake_open(&fake), -EPROTO);
	fake_create(&fake);
	fake.meta->magic++;
	assert_int_equal(fake_open(&fake), -EBADMSG);
	fake_create(&fake);
	fake.meta->layout.profile_blocks++;
	assert_int_equal(fake_open(&fake), -EBADMSG);
	fake_create(&fake);
	fake.meta->config.window_ns = 0;
	assert_int_equal(fake_open(&fake), -EBADMSG);
}

TEST(options_from_a_newer_caller_are_taken_only_if_unset)
{
	struct {
		struct perfpin_reader_opts opts;
		long newer;
	} call = { .opts = { .size = sizeof(call), .root = "/nowhere", .name = "../up" } };
	struct perfpin_reader *reader = NULL;

	assert_int_equal(perfpin_reader_open(&call.opts, &reader), -EINVAL);
	call.newer = 1;
	assert_int_equal(perfpin_reader_open(&call.opts, &reader), -E2BIG);
	assert_null(reader);
}

TEST(read_and_lost_add_up_however_often_a_cursor_is_lapped)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	struct tally tally = {};
	__u64 seed = 6;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	assert_int_equal(perfpin_cursor_open(fake.reader, 0, &cursor), 0);
	for (int round = 0; round < 300; round++) {
		__u64 burst = 1 + next_random(&seed) % (round % 2 ? 50 : 600), lost = tally.lost;

		write_samples(&fake, burst);
		assert_int_equal(perfpin_cursor_read(cursor, check_entry, &tally), 0);
		assert_int_equal(tally.read + tally.lost, fake.health->stored);
		assert_int_equal(tally.last_pid, fake.health->stored);
		assert_true(burst > 100 || tally.lost == lost);
	}
	assert_true(tally.lost > 0);
}

TEST(a_cursor_reports_no_loss_from_before_its_time)
{
	AUTO(fake_release) struct fake_monitor fake;
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	struct tally tally = {};

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	write_samples(&fake, 1000);
	assert_int_equal(perfpin_cursor_open(fake.reader, 100 * 996, &cursor), 0);
	write_samples(&fake, 2000);
	assert_int_equal(perfpin_cursor_read(cursor, check_entry, &tally), 0);
	assert_int_equal(tally.read + tally.lost, 2005);
	assert_true(tally.lost > 0);
}

TEST(refs_survive_the_wrap_of_their_low_bits)
{
	AUTO(fake_release) struct fake_monitor fake;
	struct tally tally = {};

	fake_create(&fake);
	fake.health->profile_head = (8ULL << 32) - 2 * PERFPIN_BLOCK_SIZE;
	write_samples(&fake, 100);
	assert_int_equal(fake_open(&fake), 0);
	assert_int_equal(perfpin_reader_counts(fake.reader, 0, UINT64_MAX, check_entry, &tally), 0);
	assert_int_equal(tally.read, 100);
}

TEST(everything_after_the_stated_reach_is_there)
{
	AUTO(fake_release) struct fake_monitor fake;

	fake_create(&fake);
	assert_int_equal(fake_open(&fake), 0);
	for (int round = 0; round < 100; round++) {
		struct tally tally = {};
		__u64 since;

		write_samples(&fake, 37);
		since = perfpin_reader_bank(fake.reader, 0)->profile_since_ns;
		since = roundup(since, FAKE_WINDOW_NS);
		assert_int_equal(perfpin_reader_counts(fake.reader, since, UINT64_MAX, check_entry,
						       &tally),
				 0);
		assert_int_equal(tally.read, fake.health->stored - since / 100 + 1);
		assert_true(tally.read >= MIN(fake.health->stored - 10, 75));
	}
}

static int touch_entry(const struct perfpin_entry *entry, void *context)
{
	size_t *bytes = context;

	if (entry->lost)
		return 0;
	assert_in_range(entry->user.depth, 0, PERFPIN_MAX_DEPTH);
	assert_in_range(entry->kernel.depth, 0, PERFPIN_MAX_DEPTH);
	assert_in_range(entry->event, 0, PERFPIN_MAX_EVENTS - 1);
	*bytes += strlen(entry->comm) + strlen(entry->cgroup);
	for (__u32 i = 0; i < entry->user.depth; i++)
		if (entry->user.frames[i].kind == PERFPIN_FRAME_FILE)
			*bytes += strlen(entry->user.frames[i].file->path);
	return 0;
}

TEST(garbage_in_the_maps_is_survived)
{
	size_t bytes = 0;
	__u64 seed = 7;

	for (int round = 0; round < 400; round++) {
		AUTO(fake_release) struct fake_monitor fake;
		AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;

		fake_create(&fake);
		write_samples(&fake, 200);
		assert_int_equal(fake_open(&fake), 0);
		for (int i = 0; i < round * 8; i++) {
			const struct mapped_array *map = &fake.maps[i % 64 ? 2 + i % 2 : 1];

			((char *)map->base)[next_random(&seed) % map->size] =
				(char)next_random(&seed);
		}
		assert_int_equal(perfpin_reader_counts(fake.reader, 0, UINT64_MAX, touch_entry,
						       &bytes),
				 0);
		assert_int_equal(perfpin_cursor_open(fake.reader, 0, &cursor), 0);
		assert_int_equal(perfpin_cursor_read(cursor, touch_entry, &bytes), 0);
		if (round % 100 == 99)
			assert_non_null(perfpin_reader_bank(fake.reader, 0));
	}
	assert_true(bytes > 0);
}

static struct perfpin_health *stalled_health;

static void finish_stalled_sample(int number)
{
	stalled_health->stored++;
}

/* A signal finishes the sample, so it cannot be late however slow the machine is. */
TEST(a_bank_is_read_only_once_a_stalled_cpu_has_finished_its_sample)
{
	const struct itimerval stall = { .it_value.tv_usec = 300000 };
	AUTO(fake_release) struct fake_monitor fake;

	fake_create(&fake);
	write_samples(&fake, 1);
	assert_int_equal(fake_open(&fake), 0);
	stalled_health = fake.health;
	stalled_health->seen++;
	signal(SIGALRM, finish_stalled_sample);
	assert_int_equal(setitimer(ITIMER_REAL, &stall, NULL), 0);
	assert_int_equal(perfpin_reader_bank(fake.reader, 0)->health.stored, 2);
}

RUN_TESTS()
