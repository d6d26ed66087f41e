// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "symbols/jit_copy.h"
#include "symbols/jit_formats.h"
#include "unit.h"

#define RANGE(earliest, latest) \
	((struct time_range){ .earliest_ns = (earliest), .latest_ns = (latest) })

static const char *name_at(const struct jit_log *log, __u64 address, __u64 time_ns)
{
	return jit_log_find(log, address, RANGE(time_ns, time_ns)) ?: "none";
}

TEST(a_name_holds_only_while_it_is_surely_the_newest)
{
	AUTO(jit_log_clear) struct jit_log log = {};

	jit_log_add(&log, 100, 10, "older", RANGE(10, 20));
	jit_log_add(&log, 105, 10, "newer", RANGE(30, 40));
	assert_int_equal(jit_log_index(&log), 0);
	assert_string_equal(name_at(&log, 105, 0), "older");
	assert_string_equal(name_at(&log, 105, 29), "older");
	assert_string_equal(name_at(&log, 105, 30), "none");
	assert_string_equal(name_at(&log, 105, 39), "none");
	assert_string_equal(name_at(&log, 105, 40), "newer");
	assert_string_equal(name_at(&log, 115, 40), "none");
	assert_null(jit_log_find(&log, 105, RANGE(25, 45)));

	log.has_dropped = true;
	assert_string_equal(name_at(&log, 105, 19), "none");
	assert_string_equal(name_at(&log, 105, 20), "older");
}

/* The log knows only a range around each true time. It may give no name, but never a wrong one. */
TEST(a_random_history_never_gives_a_wrong_name)
{
	enum {
		ADDRESSES = 64,
		STEPS = 300
	};
	static const char *const names[] = { "a", "b", "c", "d" };
	static const char *truth[STEPS][ADDRESSES];
	AUTO(jit_log_clear) struct jit_log log = {};
	__u64 seed = 11, seen = 0;
	size_t named = 0;

	for (__u64 step = 0; step < STEPS; step++) {
		const __u64 start = next_random(&seed) % 60, size = 1 + next_random(&seed) % 4;
		const char *name = names[next_random(&seed) % ARRAY_SIZE(names)];

		if (step)
			memcpy(truth[step], truth[step - 1], sizeof(truth[step]));
		for (__u64 i = start; i < start + size; i++)
			truth[step][i] = name;
		seen = next_random(&seed) % 3 ? seen : step;
		jit_log_add(&log, start, size, name, RANGE(seen, step + next_random(&seed) % 3));
		assert_int_equal(jit_log_index(&log), 0);
	}
	for (__u64 step = 0; step < STEPS; step++) {
		for (__u64 address = 0; address < ADDRESSES; address++) {
			const char *name = jit_log_find(&log, address, RANGE(step, step));

			if (name && truth[step][address])
				assert_string_equal(name, truth[step][address]);
			named += name != NULL;
		}
	}
	assert_true(named > STEPS * ADDRESSES / 2);
}

TEST(a_map_that_is_rewritten_does_not_grow_the_log)
{
	AUTO(jit_log_clear) struct jit_log log = {};

	for (__u64 i = 0; i < 10; i++) {
		jit_log_add(&log, 100, 10, "a", RANGE(i, i + 1));
		jit_log_add(&log, 110, 10, "b", RANGE(i, i + 1));
		assert_int_equal(jit_log_index(&log), 0);
	}
	assert_int_equal(log.count, 2);
}

TEST(a_perf_map_is_read_by_whole_lines)
{
	AUTO(close_file) FILE *file = tmpfile();
	AUTO(jit_log_clear) struct jit_log log = {};
	struct jit_input input = { .file = file };

	/* The end of a line that is too long must not pass for a line. */
	fprintf(file, "0x10 0x8 first name\n20 8 %0*d30 8 forged\njunk\n40 8 hal", 65536 - 5, 0);
	input.size = ftell(file);
	assert_int_equal(perf_map_read(&input, &log), 0);
	assert_int_equal(log.count, 1);
	fseek(file, 0, SEEK_END);
	fputs("ves\n", file);
	input.size = ftell(file);
	assert_int_equal(perf_map_read(&input, &log), 0);
	assert_int_equal(log.count, 2);
	assert_string_equal(log.codes[0].name, "first name");
	assert_string_equal(log.codes[1].name, "halves");
}

TEST(only_the_end_of_a_perf_map_beyond_the_limit_is_read)
{
	AUTO(close_file) FILE *file = tmpfile();
	AUTO(jit_log_clear) struct jit_log log = {};
	struct jit_input input = { .file = file, .written = RANGE(0, 10) };

	fputs("10 8 older\n", file);
	fseek(file, MAX_JIT_LOG_SIZE, SEEK_SET);
	fputs("\n10 8 newer\n", file);
	input.size = ftell(file);
	assert_int_equal(perf_map_read(&input, &log), 0);
	assert_int_equal(jit_log_index(&log), 0);
	assert_string_equal(name_at(&log, 0x10, 9), "none");
	assert_string_equal(name_at(&log, 0x10, 10), "newer");
}

TEST(a_jitdump_record_is_read_once_its_name_is_whole)
{
	const struct {
		__u32 header[10];
		__u32 id, size;
		__u64 timestamp, ids, vma, address, code_size, index;
		char name[8];
	} dump = { .header = { 0x4a695444, 1, 40 },
		   .size = 1000,
		   .timestamp = 5,
		   .address = 0x10,
		   .code_size = 8,
		   .name = "hot" };
	AUTO(close_file) FILE *file = fmemopen((void *)&dump, sizeof(dump), "r");
	AUTO(jit_log_clear) struct jit_log log = {};
	struct jit_input input = { .file = file, .written = RANGE(0, 100), .suspended_ns = 2 };

	for (; input.size <= sizeof(dump); input.size++) {
		assert_int_equal(jitdump_read(&input, &log), 0);
		assert_int_equal(log.count, input.size >= sizeof(dump) - 4);
	}
	assert_int_equal(log.codes[0].written.earliest_ns, 5);
	assert_int_equal(log.codes[0].written.latest_ns, 7);
}

TEST(a_copy_without_times_names_no_address_that_has_had_two_names)
{
	AUTO(jit_process_clear) struct jit_process process = { .pid = 7, .start_ns = 9 };
	int fd = memfd_create("copy", 0);

	dprintf(fd, "perfpin-symbols 1 ffffffff-7-0-0-9-0 28\n10 8 a\n10 8 b\n20 8 c\n");
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(jit_copy_read(fd, &process), 0);
	assert_null(jit_process_find(&process, 0x10, RANGE(100, 100)));
	assert_string_equal(jit_process_find(&process, 0x20, RANGE(100, 100)), "c");
}

RUN_TESTS()
