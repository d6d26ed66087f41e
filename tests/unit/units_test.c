// SPDX-License-Identifier: MIT
#include <time.h>

#include "base/cpus.h"
#include "base/units.h"
#include "unit.h"

#define SECONDS(n) ((__s64)(n) * (__s64)NSEC_PER_SEC)
/* 2026-03-01T00:10:00Z */
#define NOW SECONDS(1772323800)

struct example {
	const char *text;
	__u64 value;
};

static void use_zone(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

TEST(durations_are_exact)
{
	const struct example examples[] = {
		{ "500ms", 500000000 }, { "30s", SECONDS(30) },	    { "15m", SECONDS(900) },
		{ "1.5s", 1500000000 }, { "1h30m", SECONDS(5400) }, { "7d", SECONDS(604800) },
		{ "0.1ms", 100000 },	{ "10 S", SECONDS(10) },    { "3ns", 3 },
	};
	__u64 ns = 0;

	for_each_row(example, examples) {
		assert_int_equal(parse_duration(example->text, &ns), 0);
		assert_int_equal(ns, example->value);
	}
}

TEST(bad_durations_are_refused)
{
	const char *const bad[] = { "", "5", "s", "-5s", "1.s", "1..5s", "5x", "1e3s", "5s5", " " };
	__u64 ns = 7;

	for_each_row(text, bad)
		assert_int_equal(parse_duration(*text, &ns), -EINVAL);
	assert_int_equal(parse_duration("99999999999999999999s", &ns), -ERANGE);
	assert_int_equal(parse_duration("100000d100000d", &ns), -ERANGE);
	assert_int_equal(ns, 7);
}

TEST(sizes_are_powers_of_1024)
{
	const struct example examples[] = {
		{ "4096", 4096 },     { "512K", 512 * KIB },	{ "64M", 64 * MIB },
		{ "64mb", 64 * MIB }, { "1.5GiB", 1536 * MIB }, { "2 MiB", 2 * MIB },
	};
	const char *const bad[] = { "", "M", "-1M", "1.5", "64X", "64MM", "0x10", "9999999999T" };
	__u64 bytes = 0;

	for_each_row(example, examples) {
		assert_int_equal(parse_size(example->text, &bytes), 0);
		assert_int_equal(bytes, example->value);
	}
	for_each_row(text, bad)
		assert_true(parse_size(*text, &bytes) < 0);
}

TEST(times_are_absolute_relative_or_by_the_clock)
{
	const struct example examples[] = {
		{ "2026-03-01T00:10:00Z", NOW },
		{ "2026-03-01t00:10:00.25z", NOW + 250000000 },
		{ "2026-03-01T05:40:00+05:30", NOW },
		{ "2026-02-28 19:10:00-05:00", NOW },
		{ "2026-03-01T02:10:00", NOW },
		{ "-5m", NOW - SECONDS(300) },
		{ "now", NOW },
		{ "02:09:30", NOW - SECONDS(30) },
		{ "02:15", NOW + SECONDS(300) },
		{ "23:59:00", NOW - SECONDS(2 * 3600 + 660) },
	};
	const char *const bad[] = { "",		  "25:00:00", "5m",
				    "-5",	  "14",	      "2026-02-30T00:00:00Z",
				    "2026-03-01", "14:05:30x" };
	__s64 ns = 0;

	use_zone("EET-2");
	for_each_row(example, examples) {
		assert_int_equal(parse_time(example->text, NOW, &ns), 0);
		assert_int_equal(ns, example->value);
	}
	for_each_row(text, bad)
		assert_true(parse_time(*text, NOW, &ns) < 0);
}

TEST(a_printed_time_reads_back_in_any_zone)
{
	const char *const zones[] = { "UTC0", "IST-5:30", "EST5EDT,M3.2.0,M11.1.0" };
	__u64 seed = 1;

	for_each_row(zone, zones) {
		use_zone(*zone);
		for (int i = 0; i < 1000; i++) {
			__s64 time = (__s64)(next_random(&seed) % 4000000000000 * NSEC_PER_MSEC),
			      read = 0;

			assert_int_equal(parse_time(format_time(time).text, NOW, &read), 0);
			assert_int_equal(read, time);
		}
	}
}

TEST(durations_and_sizes_print_in_human_units)
{
	assert_string_equal(format_duration(0).text, "0ms");
	assert_string_equal(format_duration(250000000).text, "250ms");
	assert_string_equal(format_duration(1500000000).text, "1.5s");
	assert_string_equal(format_duration(SECONDS(60)).text, "1m");
	assert_string_equal(format_duration(SECONDS(3725)).text, "1h2m");
	assert_string_equal(format_size(0).text, "0 B");
	assert_string_equal(format_size(1536 * KIB).text, "1.5 MiB");
}

TEST(cpu_lists_read_back)
{
	const char *const bad[] = { "", "a", "1-", "-1", "3-1", "1,,2", "1,", "0 1", "4096", "0x1" };
	struct perfpin_cpus cpus, read;
	__u64 seed = 2;

	assert_int_equal(cpus_parse("8, 0-3,2,4095", &cpus), 0);
	assert_string_equal(cpus_format(&cpus).text, "0-3,8,4095");
	for_each_row(text, bad)
		assert_true(cpus_parse(*text, &cpus) < 0);

	for (int i = 0; i < 200; i++) {
		cpus = (struct perfpin_cpus){ { next_random(&seed) | 1, next_random(&seed) } };
		assert_int_equal(cpus_parse(cpus_format(&cpus).text, &read), 0);
		assert_memory_equal(&cpus, &read, sizeof(cpus));
	}
	memset(&cpus, 0x55, sizeof(cpus));
	assert_non_null(strstr(cpus_format(&cpus).text, "..."));
}

RUN_TESTS()
