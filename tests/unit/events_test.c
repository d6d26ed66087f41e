// SPDX-License-Identifier: MIT
/* Event names, against a made-up sysfs and libpfm4's tables for a Skylake. */
#include <linux/perf_event.h>

#include "base/files.h"
#include "pmu/parse.h"
#include "unit.h"

static char devices[] = "/tmp/perfpin-devices.XXXXXX";
static struct perfpin_event events[PERFPIN_MAX_EVENTS];
static struct event_parser parser = { .devices = devices };

static void add_file(const char *folder, const char *name, const char *content)
{
	AUTO(close_file) FILE *file = NULL;
	char path[PATH_MAX];

	if (format_path(path, "%s/%s", devices, folder) || make_directories(path, 0700) ||
	    format_path(path, "%s/%s/%s", devices, folder, name) || !(file = fopen(path, "we")))
		abort();
	fprintf(file, "%s\n", content);
}

__attribute__((constructor)) static void make_devices(void)
{
	if (!mkdtemp(devices) || setenv("LIBPFM_FORCE_PMU", "skl", 1))
		abort();
	add_file("cpu", "type", "4");
	add_file("cpu/format", "event", "config:0-7,32-35");
	add_file("cpu/format", "umask", "config:8-15");
	add_file("cpu/format", "edge", "config:18");
	add_file("cpu/format", "ldlat", "config1:0-15");
	add_file("cpu/events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	add_file("msr", "type", "9");
	add_file("msr/format", "event", "config:0-63");
	add_file("msr/events", "aperf", "event=0x01");
	add_file("power", "type", "10");
	add_file("power", "cpumask", "0");
	add_file("power/format", "event", "config:0-7");
	add_file("power/events", "energy-pkg", "event=0x02");
}

__attribute__((destructor)) static void remove_devices(void)
{
	remove_tree(devices);
}

static int parse(const char *list)
{
	memset(events, 0, sizeof(events));
	return events_parse(&parser, list, events, ARRAY_SIZE(events));
}

TEST(names_are_encoded_as_perf_encodes_them)
{
	static const struct {
		const char *name;
		__u32 type;
		enum perfpin_event_kind kind;
		__u64 config;
		__u64 config1;
	} rows[] = {
		{ "task-clock", PERF_TYPE_SOFTWARE, PERFPIN_EVENT_CLOCK, 1, 0 },
		{ "cs", PERF_TYPE_SOFTWARE, PERFPIN_EVENT_SOFTWARE, 3, 0 },
		{ "branch-misses", PERF_TYPE_HARDWARE, PERFPIN_EVENT_CORE, 5, 0 },
		{ "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, PERFPIN_EVENT_CORE, 0x10000, 0 },
		{ "LLC-stores", PERF_TYPE_HW_CACHE, PERFPIN_EVENT_CORE, 0x102, 0 },
		{ "r1a8", PERF_TYPE_RAW, PERFPIN_EVENT_CORE, 0x1a8, 0 },
		{ "cpu/event=0x13c,umask=2,edge/", 4, PERFPIN_EVENT_CORE, 0x10004023c, 0 },
		{ "cpu/config=7,config1=0x10/", 4, PERFPIN_EVENT_CORE, 7, 16 },
		{ "cpu/mem-loads,ldlat=30/", 4, PERFPIN_EVENT_CORE, 0x1cd, 30 },
		{ "mem-loads", 4, PERFPIN_EVENT_CORE, 0x1cd, 3 },
		{ "msr/aperf/", 9, PERFPIN_EVENT_PER_CPU, 1, 0 },
		{ "power/energy-pkg/", 10, PERFPIN_EVENT_SHARED, 2, 0 },
#ifdef __x86_64__
		{ "mem_load_retired.l3_miss", 4, PERFPIN_EVENT_CORE, 0x20d1, 0 },
#endif
	};

	for_each_row(row, rows) {
		if (parse(row->name))
			fail_msg("%s: %s", row->name, parser.error);
		assert_int_equal(events[0].type, row->type);
		assert_int_equal(events[0].kind, row->kind);
		assert_int_equal(events[0].config[0], row->config);
		assert_int_equal(events[0].config[1], row->config1);
	}
}

TEST(modifiers_groups_and_terms_apply_to_their_own_events)
{
	assert_int_equal(parse("cycles:k, {instructions,cpu/event=1,period=5/H,cs}:u,"
			       "cycles:k,faults/freq=9,name=pf/GI"),
			 0);
	assert_int_equal(events_count(events, ARRAY_SIZE(events)), 6);
	assert_int_equal(events[0].exclude, PERFPIN_CONTEXT_USER);
	assert_int_equal(events[0].role, PERFPIN_ROLE_CYCLES);
	assert_string_equal(events[1].name, "instructions:u");
	assert_int_equal(events[2].exclude, PERFPIN_CONTEXT_KERNEL | PERFPIN_CONTEXT_GUEST);
	assert_int_equal(events[2].rate.period, 5);
	assert_int_equal(event_leader(events, 2), 1);
	assert_int_equal(event_leader(events, 3), 3);
	assert_int_equal(event_leader(events, 4), 4);
	assert_string_equal(events[4].name, "cycles:k#2");
	assert_string_equal(events[5].name, "pf");
	assert_int_equal(events[5].rate.frequency, 9);
	assert_int_equal(events[5].exclude, PERFPIN_CONTEXT_HOST | PERFPIN_CONTEXT_IDLE);
}

TEST(a_bad_list_is_explained_and_adds_nothing)
{
	static const char *const rows[][2] = {
		{ "cs,cylces", "did you mean cycles?" },
		{ "cs,", "name is missing" },
		{ "{cs,faults", "is not closed" },
		{ "cs}", "cannot read the events" },
		{ "cycles:pp", "modifier 'p'" },
		{ "cpu/umask=256/", "does not fit" },
		{ "cpu/event=x/", "bad value 'x'" },
		{ "msr/mperf/", "the msr PMU has no such event" },
		{ "uncore/x/", "no PMU or event 'uncore'" },
		{ "cs/period=0/", "bad period" },
		{ "cache-*", "is a pattern" },
		{ "cs,cs,cs,cs,cs,cs,cs,cs,faults", "no more than 8" },
	};

	for_each_row(row, rows) {
		assert_true(parse((*row)[0]) < 0);
		if (!strstr(parser.error, (*row)[1]))
			fail_msg("%s: %s", (*row)[0], parser.error);
		assert_int_equal(events[0].name[0], 0);
	}
}

TEST(any_text_is_parsed_whole_or_refused_with_a_reason)
{
	static const char *const fragments[] = { "cs", "cpu", "/", ",", "{",	 "}",	   ":",
						 "u",  "=",   "1", " ", "event", "name=x", "\xff" };
	unsigned int accepted = 0;
	__u64 seed = 4;

	for (int round = 0; round < 400; round++) {
		char text[128] = "cs", *end = text + round % 2 * 2;

		for (__u64 count = next_random(&seed) % 6; count; count--)
			end = stpcpy(end, fragments[next_random(&seed) % ARRAY_SIZE(fragments)]);
		parser.error[0] = '\0';
		if (parse(text) == 0)
			accepted++;
		assert_true(!events[0].name[0] == !!parser.error[0]);
	}
	assert_in_range(accepted, 20, 300);
}

RUN_TESTS()
