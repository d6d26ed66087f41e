// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "base/log.h"
#include "config/tenants.h"
#include "logged.h"
#include "snapshot/view.h"
#include "unit.h"

static int read_tenants(const char *text, struct tenants *tenants)
{
	AUTO(close_fd) int file = memfd_create("tenants", 0);
	char path[32];

	assert_int_equal(write(file, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return WITH_LOG(tenants_read_file(tenants, path));
}

TEST(spelling_makes_no_difference)
{
	const char *const spellings[] = {
		"max-bursts=3\n[tenant]\nuser=0\ngroup=7\ncgroup=/a\ncgroup=self\nburst-frequency=999\nburst-duration=90s\n",
		"\xef\xbb\xbfMAX_BURSTS = '3'\r\n[ Tenant Web ] # why\r\n  User: \"root\"\r\n  group = 7 ; why\r\n"
		"cgroup = \"Self\"\r\ncgroup = '/a'\r\nburst_frequency = 999 Hz\r\nburst-duration = 1m30s",
	};

	for_each_row(text, spellings) {
		AUTO(tenants_release) struct tenants tenants = {};

		assert_int_equal(read_tenants(*text, &tenants), 0);
		assert_int_equal(tenants.max_bursts, 3);
		assert_true(tenants_may_read(&tenants, "default"));
		assert_false(tenants_may_read(&tenants, "other"));
		assert_int_equal(tenants.count, 1);
		assert_int_equal(tenants.grants->users.ids[0], 0);
		assert_int_equal(tenants.grants->groups.ids[0], 7);
		assert_string_equal(tenants.grants->cgroups, "/a\n");
		assert_true(tenants.grants->gives_own);
		assert_int_equal(tenants.grants->burst_frequency, 999);
		assert_int_equal(tenants.grants->burst_ns, 90 * NSEC_PER_SEC);
	}
}

TEST(sections_of_one_name_are_not_merged)
{
	AUTO(tenants_release) struct tenants tenants = {};

	assert_int_equal(read_tenants("[tenant a]\nuser=1\ncgroup=/a\n[tenant a]\nuser=2\ncgroup=/b\n",
				      &tenants),
			 0);
	assert_int_equal(tenants.count, 2);
	assert_int_equal(tenants.grants[1].users.count, 1);
	assert_string_equal(tenants.grants[1].cgroups, "/b\n");
}

TEST(a_file_that_could_grant_too_much_is_refused)
{
	const char *const cases[][2] = {
		{ "[tenant]\ncgroup=/a\n", ":1: anyone could read" },
		{ "[tenant]\nuser=\ncgroup=self\n", ":2: 'user' has no value" },
		{ "[tenant]\nuser=1, 2\ncgroup=self\n", "one name or id on each line" },
		{ "[tenant]\nusers=1\ncgroup=self\n", "did you mean 'user'" },
		{ "user=1\n[tenant]\ncgroup=self\n", "put it under a line [tenant" },
		{ "[tenant]\nuser=1\ncgroup=/\n", "is the whole host" },
		{ "[tenant]\neach=/\n", "is the whole host" },
		{ "[tenant]\nuser=1\neach=/a/*\ncgroup=/b\n", "put them in two sections" },
		{ "[tenant]\nuser=1\n", "gets nothing" },
		{ "[tenant]\ncgroup=self\nmonitor=a\n", "before the first section" },
		{ "[tenant]\ncgroup=self\nburst-frequency=9\nburst-frequency=99\n",
		  "on line 3 too" },
		{ "[tenant]\ncgroup=self\nburst-frequency=9\nburst-duration=6m\n", "of up to 5m" },
		{ "[tenant]\ncgroup=self\nburst-duration=1s\n", "add a key burst-frequency" },
		{ "[monitor]\ncgroup=/a\n", "unknown section" },
		{ "version=2\n", "upgrade it" },
		{ "", "has no tenants" },
	};

	for_each_row(row, cases) {
		AUTO(tenants_release) struct tenants tenants = {};

		assert_int_equal(read_tenants((*row)[0], &tenants), -EUSAGE);
		if (!strstr(logged_text, (*row)[1]))
			fail_msg("'%s' is not in: %s", (*row)[1], logged_text);
	}
}

TEST(a_reader_gets_the_match_that_it_runs_in_and_never_the_root)
{
	const struct grant each = { .each = "/pods/pod*\n" }, self = { .gives_own = true };

	assert_int_equal(grant_home_length(&each, "/pods/pod1/app/deep"), strlen("/pods/pod1"));
	assert_int_equal(grant_home_length(&each, "/pods/pod1"), strlen("/pods/pod1"));
	assert_int_equal(grant_home_length(&each, "/pods"), 0);
	assert_int_equal(grant_home_length(&each, "/pods/other/pod1"), 0);
	assert_int_equal(grant_home_length(&self, "/a/b"), strlen("/a/b"));
	assert_int_equal(grant_home_length(&self, "/"), 0);
	assert_int_equal(grant_home_length(&self, ""), 0);
}

TEST(a_star_in_the_name_of_a_home_stands_for_itself)
{
	const struct view view = { .home = "/jobs/*" };

	assert_true(view_has_cgroup(&view, "/jobs/*/below"));
	assert_false(view_has_cgroup(&view, "/jobs/other"));
	assert_false(view_has_cgroup(&(struct view){}, "/jobs"));
}

TEST(counters_that_span_another_task_are_left_out)
{
	const struct perfpin_tally counters[PERFPIN_MAX_COUNTERS] = { { .sum = 5, .ns = 7 } };
	struct perfpin_entry entry = { .cgroup = "/a", .counters = counters, .interval_ns = 7 };
	const struct view view = { .home = "/a" };
	struct view_entry room;

	assert_int_equal(view_of_entry(&view, PERFPIN_STORE_SAMPLES, &entry, &room)->counters->sum,
			 5);
	entry.marks = PERFPIN_MARK_OTHER_TASK;
	assert_int_equal(view_of_entry(&view, PERFPIN_STORE_SAMPLES, &entry, &room)->counters->sum,
			 0);
	assert_int_equal(room.entry.interval_ns, 0);
}

TEST(a_table_has_the_tenants_figures_and_only_the_names_of_its_ancestors)
{
	const struct perfpin_cgroup_slot slots[] = {
		{},
		{ .own.cpu_ns = 1 },
		{ .parent = 1, .own.cpu_ns = 2, .name = "other" },
		{ .parent = 1, .own.cpu_ns = 3, .name = "a\0other" },
	};
	struct perfpin_history_row all[] = {
		{ .slot = 1 },
		{ .slot = 2, .parent = 1 },
		{ .slot = 3, .parent = 1 },
		{ .parent = 1 },
		{ .parent = 3 },
	};
	AUTO(cgroup_table_release)
	struct cgroup_table table = { .census = { .used = 3, .evicted = 9 },
				      .slots = malloc(sizeof(slots)),
				      .stats = calloc(ARRAY_SIZE(slots), sizeof(*table.stats)) };
	struct history_rows rows = { .all = all, .count = ARRAY_SIZE(all) };

	memcpy(table.slots, slots, sizeof(slots));
	table.stats[1].memory.bytes = 1;
	assert_int_equal(view_narrow_cgroups(&(struct view){ .home = "/a" }, &table, &rows), 0);
	assert_int_equal(table.census.used, 2);
	assert_int_equal(table.census.evicted, 0);
	assert_int_equal(table.slots[1].own.cpu_ns + table.stats[1].memory.bytes, 0);
	assert_int_equal(table.slots[2].own.cpu_ns, 3);
	assert_null(memmem(table.slots, sizeof(slots), "other", strlen("other")));
	assert_int_equal(rows.count, 2);
	assert_int_equal(all[0].slot, 2);
	assert_int_equal(all[1].parent, 2);
}

RUN_TESTS()
