// SPDX-License-Identifier: MIT
/* Scaling, the mmap page, and the counter API on software events. */
#include "pmu/counters.h"
#include "pmu/page.h"
#include "unit.h"

static __u64 delta_of(struct reading before, struct reading after)
{
	return scaled_delta(&before, &after);
}

#define READING(value, enabled, running) ((struct reading){ value, enabled, running })

TEST(each_interval_is_scaled_by_its_own_ratio)
{
	assert_int_equal(delta_of(READING(0, 0, 0), READING(100, 1000, 250)), 400);
	/* Scaling the totals would give 200 * 2000 / 1250 = 320 here: a fall. */
	assert_int_equal(delta_of(READING(100, 1000, 250), READING(200, 2000, 1250)), 100);
}

TEST(a_counter_that_hardly_ran_is_not_measured)
{
	assert_int_equal(delta_of(READING(5, 10, 10), READING(5, 9000, 10)), PERFPIN_NOT_MEASURED);
	assert_int_equal(delta_of(READING(5, 10, 10), READING(9, 9000, 11)), PERFPIN_NOT_MEASURED);
}

TEST(a_counter_may_wrap_but_not_go_back)
{
	assert_int_equal(delta_of(READING(-10ULL, -5ULL, -3ULL), READING(20, 15, 7)), 60);
	assert_int_equal(delta_of(READING(20, 0, 0), READING(19, 9, 9)), PERFPIN_NOT_MEASURED);
}

TEST(scaling_agrees_with_wide_arithmetic)
{
	__u64 seed = 1;

	for (int round = 0; round < 10000; round++) {
		__u64 value = next_random(&seed) >> (8 + round % 50);
		__u64 running = 1 + (next_random(&seed) >> (8 + round % 47));
		__u64 enabled = running + next_random(&seed) % (30 * running);
		__u64 exact = (unsigned __int128)value * enabled / running;

		assert_in_range(delta_of(READING(0, 0, 0), READING(value, enabled, running)),
				exact - MIN(exact, exact / 30000 + 1), exact + exact / 30000 + 1);
	}
}

static struct perf_event_mmap_page page;
static int interruptions;

/* Counter 2 is 48 bits wide and 16 below its overflow, with noise above. */
static __u64 fake_counter(__u32 number)
{
	if (interruptions-- > 0) {
		page.lock += 2;
		page.offset += 1000;
	}
	return number == 2 ? 0x1234fffffffffff0 : 0;
}

static __u64 fake_clock(void)
{
	return 0x100000010;
}

static const struct registers fakes = { fake_counter, fake_clock };

TEST(a_page_is_read_with_its_lock_width_and_clock)
{
	struct reading reading;

	page = (struct perf_event_mmap_page){ .index = 3,
					      .offset = 116,
					      .time_enabled = 50,
					      .time_running = 20,
					      .pmc_width = 48,
					      .time_mult = 3,
					      .time_shift = 1,
					      .time_offset = -0x180000000ULL };
	page.cap_user_rdpmc = page.cap_user_time = 1;
	interruptions = 2;
	assert_true(page_read(&page, &fakes, &reading));
	assert_memory_equal(&reading, &READING(2100, 74, 44), sizeof(reading));

	/* A clock of 8 bits that has wrapped since the kernel read 0xf0. */
	page.cap_user_time_short = 1;
	page.time_mask = 0xff;
	page.time_cycles = 0xf0;
	page.time_offset = -360ULL;
	assert_true(page_read(&page, &fakes, &reading));
	assert_int_equal(reading.enabled_ns, 50 + 48);

	page.cap_user_time = 0;
	assert_false(page_read(&page, &fakes, &reading));
	page.time_running = page.time_enabled;
	assert_true(page_read(&page, &fakes, &reading));
	page.index = 0;
	assert_false(page_read(&page, &fakes, &reading));
}

static int next_fd(void)
{
	AUTO(close_fd) int fd = dup(STDERR_FILENO);

	return fd;
}

static struct perfpin_counters *new_set(const char *events)
{
	struct perfpin_counters *set = NULL;
	int err = perfpin_counters_new(events, &set);

	if (!err)
		err = perfpin_counters_open(set, NULL);
	if (err == -EACCES || err == -EPERM) {
		perfpin_counters_free(set);
		print_message("perf events are not allowed for this user\n");
		skip();
	}
	assert_int_equal(err, 0);
	assert_int_equal(perfpin_counters_close(set), 0);
	return set;
}

TEST(each_misuse_has_its_errno)
{
	AUTO(free_counters) struct perfpin_counters *set = new_set("faults:u");
	struct perfpin_counters *other = NULL;
	struct perfpin_reading reading;

	assert_int_equal(perfpin_counters_new("nothing-like-it", &other), -ENOENT);
	assert_int_equal(perfpin_counters_new("{cs", &other), -EINVAL);
	assert_null(other);
	assert_int_equal(perfpin_counters_mmap(NULL), -EINVAL);
	assert_int_equal(perfpin_counters_mmap(set), -EBADF);
	assert_int_equal(perfpin_counters_enable(set), -EBADF);
	assert_int_equal(perfpin_counters_read(set, 0, 0, 0, &reading), -EBADF);
	assert_int_equal(perfpin_counters_close(set), -EBADF);

	assert_int_equal(perfpin_counters_open(set, NULL), 0);
	assert_int_equal(perfpin_counters_open(set, NULL), -EBUSY);
	assert_int_equal(perfpin_counters_munmap(set), -ENXIO);
	assert_int_equal(perfpin_counters_mmap(set), 0);
	assert_int_equal(perfpin_counters_mmap(set), -EEXIST);
	assert_int_equal(perfpin_counters_read(set, 1, 0, 0, &reading), -ERANGE);
	assert_int_equal(perfpin_counters_read(set, 0, 0, 0, NULL), -EINVAL);

	/* The kernel would accept this flag, and count everything. */
	assert_int_equal(perfpin_counters_new("task-clock:u", &other), 0);
	assert_int_equal(perfpin_counters_open(other, NULL), -EOPNOTSUPP);
	perfpin_counters_free(other);

	/* The kernel would accept this flag, and count nothing. */
	assert_int_equal(perfpin_counters_new("cs:u", &other), 0);
	assert_int_equal(perfpin_counters_open(other, NULL), -EOPNOTSUPP);
	perfpin_counters_free(other);
}

TEST(a_thread_is_not_scaled_for_its_time_on_another_cpu)
{
	AUTO(free_counters) struct perfpin_counters *set = new_set("faults:u");
	const int cpus[] = { 0, 1 };
	struct perfpin_reading reading;
	__u64 delta;

	assert_int_equal(perfpin_counters_open(set,
					       &(struct perfpin_counters_opts){
						       .size = sizeof(struct perfpin_counters_opts),
						       .cpus = cpus,
						       .cpu_count = 2,
					       }),
			 0);
	assert_int_equal(perfpin_counters_enable(set), 0);
	for (size_t cpu = 0; cpu < ARRAY_SIZE(cpus); cpu++) {
		assert_int_equal(perfpin_counters_read(set, 0, cpu, 0, &reading), 0);
		assert_int_equal(perfpin_reading_delta(&(struct perfpin_reading){}, &reading,
						       &delta),
				 0);
		assert_int_equal(delta, reading.value);
	}
}

TEST(a_failure_part_way_keeps_nothing)
{
	AUTO(free_counters) struct perfpin_counters *set = new_set("faults:u,minor-faults:u");
	const int threads[] = { PERFPIN_THIS_THREAD, PERFPIN_THIS_THREAD, INT32_MAX };
	struct perfpin_counters_opts opts = { sizeof(opts), .threads = threads, .thread_count = 3 };
	int first = next_fd();

	assert_int_equal(perfpin_counters_open(set, &opts), -ESRCH);
	assert_int_equal(next_fd(), first);
	opts.thread_count = 2;
	assert_int_equal(perfpin_counters_open(set, &opts), 0);
	assert_int_equal(next_fd(), first + 4);

	/* This makes the mapping of the last of the four fail. */
	dup2(STDERR_FILENO, first + 3);
	assert_true(perfpin_counters_mmap(set) < 0);
	assert_int_equal(perfpin_counters_munmap(set), -ENXIO);
	assert_int_equal(perfpin_counters_close(set), 0);
	assert_int_equal(next_fd(), first);
}

RUN_TESTS()
