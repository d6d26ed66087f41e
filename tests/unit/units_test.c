// SPDX-License-Identifier: MIT
#include <time.h>

#include "base/cpus.h"
#include "base/units.h"
#include "unit.h"

#define SECONDS(n) ((__s64)(n) * (__s64)NSEC_PER_SEC)
/* 2026-03-01T00:10:00Z */
#define NOW SECONDS(1772323800)

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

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
		{ "5 min ago", NOW - SECONDS(300) },
		{ "1 hour 30 minutes ago", NOW - SECONDS(5400) },
		{ "-2days", NOW - SECONDS(172800) },
		{ "today", NOW - SECONDS(7800) },
		{ "2026-03-01", NOW - SECONDS(7800) },
		{ "yesterday", NOW - SECONDS(86400 + 7800) },
		{ "yesterday 02:10", NOW - SECONDS(86400) },
		{ "2026-03-01 02:10", NOW },
		{ "00:05 UTC", NOW - SECONDS(300) },
		{ "Sun 2026-03-01 02:10:00 EET", NOW },
		{ "Sun Mar  1 00:10:00 UTC 2026", NOW },
		{ "Sun Mar  1 12:10:00 AM UTC 2026", NOW },
		{ "Sat 28 Feb 2026 11:10:00 PM GMT", NOW - SECONDS(3600) },
		{ "Sun, 01 Mar 2026 01:10:00 +0100", NOW },
		{ "2026-03-01T00:10:00,000000000+00:00", NOW },
		{ "Mar 01 02:10:00", NOW },
		{ "Dec 31 02:10:00", NOW - SECONDS(60 * 86400) },
		{ "2026-02-28 19:10 -05:00", NOW },
		{ "2026-02-28T19:10:00-05:00", NOW },
		{ "@1772323800", NOW },
		{ "1772323800", NOW },
		{ "1772323800000", NOW },
		{ "1772323800000000000", NOW },

		{ "02:09:30", NOW - SECONDS(30) },
		{ "02:15", NOW + SECONDS(300) },
		{ "23:59:00", NOW - SECONDS(2 * 3600 + 660) },
	};
	const char *const bad[] = { "",
				    "25:00:00",
				    "5m",
				    "-5",
				    "14",
				    "2026-02-30T00:00:00Z",
				    "Mar 2026",
				    "14:05:30x",
				    "13:00 PM",
				    "today Mar 1",
				    "1:00 2:00",
				    "Mon 10:00",
				    "Mar 1 10:00 PST",
				    "@",
				    "@1e9",
				    "5 ago",
				    "10:00-10:30",
				    "2026-02-25 15:00-15:30",
				    "2026-02-25-16:19",
				    "2026-02-25 15:00 +1500",
				    "202602251519",
				    "2026022612",
				    "Mon Feb 27 12:00",
				    "Feb 29 2026" };
	struct parsed_time time = {};

	use_zone("EET-2");
	for_each_row(example, examples) {
		assert_int_equal(parse_time(example->text, NOW, &time), 0);
		assert_int_equal(time.ns, example->value);
		assert_int_equal(time.other_ns, time.ns);
	}
	for_each_row(text, bad)
		assert_true(parse_time(*text, NOW, &time) < 0);
}

static __s64 time_of(const char *text)
{
	struct parsed_time time = {};

	assert_int_equal(parse_time(text, NOW, &time), 0);
	return time.ns;
}

static void expect_instants(const char *now, const char *text, const char *best, const char *other)
{
	struct parsed_time time = {};

	assert_int_equal(parse_time(text, time_of(now), &time), 0);
	assert_int_equal(time.ns, time_of(best));
	assert_int_equal(time.other_ns, time_of(other));
}

TEST(a_repeated_local_time_is_the_latest_that_has_passed)
{
	const char *first = "2026-10-25T02:30:00+02:00", *second = "2026-10-25T02:30:00+01:00";
	const char *const texts[] = { "02:30", "2026-10-25T02:30:00" };

	use_zone(BERLIN);
	for_each_row(text, texts) {
		expect_instants("2026-10-25T02:20:00+02:00", *text, first, second);
		expect_instants("2026-10-25T02:40:00+02:00", *text, first, second);
		expect_instants("2026-10-25T02:20:00+01:00", *text, first, second);
		expect_instants("2026-10-25T02:40:00+01:00", *text, second, first);
		expect_instants("2026-10-26T00:10:00+01:00", *text, second, first);
	}
	expect_instants("2026-10-25T12:00:00Z", first, first, first);
	expect_instants("2026-10-25T12:00:00Z", "Sun Oct 25 02:30:00 CEST 2026", first, first);
	expect_instants("2026-10-25T12:00:00Z", "01:59", "2026-10-24T23:59:00Z",
			"2026-10-24T23:59:00Z");
	expect_instants("2026-10-25T12:00:00Z", "03:00", "2026-10-25T02:00:00Z",
			"2026-10-25T02:00:00Z");

	/* Lord Howe Island's clocks go back by half an hour, and Santiago's across midnight. */
	use_zone("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0");
	expect_instants("2026-04-05T03:00:00+10:30", "01:45", "2026-04-05T01:45:00+10:30",
			"2026-04-05T01:45:00+11:00");
	use_zone("<-04>4<-03>,M9.1.6/24,M4.1.6/24");
	expect_instants("2026-04-05T00:10:00-04:00", "23:30", "2026-04-04T23:30:00-04:00",
			"2026-04-04T23:30:00-03:00");
}

TEST(a_local_time_that_the_clocks_skipped_is_refused)
{
	const char *day_before = "2026-03-28T02:30:00+01:00";
	const __s64 noon_ns = time_of("2026-03-29T12:00:00+02:00");
	struct parsed_time time;

	use_zone(BERLIN);
	assert_int_equal(parse_time("02:30", noon_ns, &time), -EDOM);
	assert_int_equal(parse_time("2026-03-29T02:00:00", noon_ns, &time), -EDOM);
	assert_int_equal(time_of("2026-03-29T03:00:00"),
			 time_of("2026-03-29T01:59:59") + SECONDS(1));
	expect_instants("2026-03-29T00:10:00+01:00", "02:30", day_before, day_before);
}

TEST(a_printed_time_reads_back_in_any_zone)
{
	const char *const zones[] = { "UTC0", "IST-5:30", "EST5EDT,M3.2.0,M11.1.0" };
	__u64 seed = 1;

	for_each_row(zone, zones) {
		use_zone(*zone);
		for (int i = 0; i < 1000; i++) {
			__s64 time = (__s64)(next_random(&seed) % 4000000000000 * NSEC_PER_MSEC);
			struct parsed_time read = {};

			assert_int_equal(parse_time(format_time(time).text, NOW, &read), 0);
			assert_int_equal(read.ns, time);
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
		cpus = (struct perfpin_cpus){ .bits = { next_random(&seed) | 1,
							next_random(&seed) } };
		assert_int_equal(cpus_parse(cpus_format(&cpus).text, &read), 0);
		assert_memory_equal(&cpus, &read, sizeof(cpus));
	}
	memset(&cpus, 0x55, sizeof(cpus));
	assert_non_null(strstr(cpus_format(&cpus).text, "..."));
}

RUN_TESTS()
