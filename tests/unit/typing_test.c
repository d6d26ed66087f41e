// SPDX-License-Identifier: MIT
/* Settings as people type and paste them, in a file and on the command line. */
#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "config/filter.h"
#include "read_config.h"

#define NBSP	   "\u00a0"
#define THIN	   "\u202f"
#define ZERO_WIDTH "\u200b"

struct example {
	const char *typed;
	const char *expected;
};

static int read_text(const char *text, struct perfpin_config *config)
{
	if (strstr(text, "cgroup") && !in_host_cgroup_namespace())
		skip(); /* perfpin refuses every cgroup path there */
	return read_config(text, strlen(text), config);
}

static int read_flag(const char *name, const char *text, struct perfpin_config *config)
{
	const struct setting *setting = setting_table;
	struct settings settings = {};
	int err;

	if (streq(name, "cgroup") && !in_host_cgroup_namespace())
		skip(); /* perfpin refuses every cgroup path there */
	while (!streq(setting->name, name))
		setting++;
	err = WITH_LOG(settings_set(&settings, setting, text));
	*config = config_defaults();
	settings_apply(&settings, config);
	return err;
}

/* Filters are compared by what they compile to, since their quotes may differ. */
static bool mean_the_same(struct perfpin_config a, struct perfpin_config b)
{
	struct filter of_a, of_b;

	assert_int_equal(filter_compile(&a, &of_a), 0);
	assert_int_equal(filter_compile(&b, &of_b), 0);
	memcpy(a.filter, b.filter, sizeof(a.filter));
	return !config_difference(&a, &b) && of_a.prefixes == of_b.prefixes &&
	       memcmp(of_a.tests, of_b.tests, sizeof(of_a.tests)) == 0 &&
	       memcmp(of_a.patterns, of_b.patterns, sizeof(of_a.patterns)) == 0;
}

/* Each typed file gives the settings of the expected one, and no message. */
static void expect_same(const struct example *examples, size_t count)
{
	struct perfpin_config typed, clean;

	for (const struct example *example = examples; example < examples + count; example++) {
		assert_int_equal(read_text(example->expected, &clean), 0);
		if (read_text(example->typed, &typed) || *logged_text ||
		    !mean_the_same(typed, clean))
			fail_msg("misread: %s\n%s", example->typed, logged_text);
	}
}

/* Each typed file returns err, and logs one line that contains the expected text. */
static void expect_message(const struct example *examples, size_t count, int err)
{
	struct perfpin_config config;

	for (const struct example *example = examples; example < examples + count; example++)
		if (read_text(example->typed, &config) != err ||
		    !strstr(logged_text, example->expected) || strchr(logged_text, '\n')[1])
			fail_msg("wrong message for: %s\n%s", example->typed, logged_text);
}

#define EXAMPLES(...)                            \
	(const struct example[]){ __VA_ARGS__ }, \
		sizeof((const struct example[]){ __VA_ARGS__ }) / sizeof(struct example)
#define EXPECT_SAME(...)     expect_same(EXAMPLES(__VA_ARGS__))
#define EXPECT_WARNINGS(...) expect_message(EXAMPLES(__VA_ARGS__), 0)
#define EXPECT_ERRORS(...)   expect_message(EXAMPLES(__VA_ARGS__), -EUSAGE)

TEST(typographic_quotes_are_quotes)
{
	EXPECT_SAME({ "filter = comm == “nginx”", "filter = comm == nginx" },
		    { "filter = comm != ‘a b’ && cpu == 1", "filter = comm != 'a b' && cpu == 1" },
		    { "filter = comm in („a“,«" NBSP "b" NBSP "», ”c*”, `d`)",
		      "filter = comm in (a,b,c*,d)" },
		    { "filter = comm == “a\" || comm == ‘Bob’s \"x\"’",
		      "filter = comm == a || comm == 'Bob’s \"x\"'" },
		    { "filter = comm == “a #b” # why", "filter = comm == 'a #b'" },
		    { "filter = \"comm == “a”\"", "filter = comm == a" },
		    { "filter = “comm == “a””", "filter = comm == a" },
		    { "cgroup = “/a b”\n“memory” = ‘2M’\nreaders = “0”",
		      "cgroup = /a b\nmemory = 2M\nreaders = 0" });
	EXPECT_ERRORS({ "\nfilter = comm == “nginx",
			":2: bad filter at column 9, '“nginx': the closing quote" });
}

/* An older perfpin compiles the stored text again when it syncs the monitor. */
TEST(a_filter_flag_is_stored_with_straight_quotes)
{
	struct perfpin_config config;

	assert_int_equal(read_flag("filter", "comm" NBSP "==" NBSP "“nginx”", &config), 0);
	assert_string_equal(config.filter, "comm == \"nginx\"");
	assert_int_equal(read_flag("filter", "\n\tcpu == 1\n", &config), 0);
	assert_string_equal(config.filter, "cpu == 1\n");
}

TEST(a_quoted_filter_may_have_quotes_inside)
{
	EXPECT_SAME({ "filter = \"comm == \"a b\"\"", "filter = comm == 'a b'" },
		    { "filter = 'comm == 'a' || cpu == 1' # why",
		      "filter = comm == a || cpu == 1" },
		    { "filter = \"comm == \\\"a #b\\\"\"", "filter = comm == 'a #b'" },
		    { "filter = \"comm in (\"\"a\"\", \"\"b\"\")\"", "filter = comm in (a, b)" },
		    { "filter = \"comm == \"\" || cpu == 1\"", "filter = comm == '' || cpu == 1" });
	EXPECT_ERRORS({ "filter = \"comm == \"a #b\"\"",
			"remove the quotes around the comparison" },
		      { "filter = 'cpu == 1' || 'cpu == 2'",
			"remove the quotes around the comparison" });
}

TEST(a_key_that_replaces_an_earlier_one_gets_a_warning)
{
	struct perfpin_config config;

	EXPECT_WARNINGS({ "frequency = 9\n\nFrequency = 99",
			  ":3: 'frequency = 99' replaces the value on line 1" },
			{ "net = yes\n[monitor]\nnet = no",
			  ":3: 'net = no' replaces the value on line 1" },
			{ "cpu = all\ncpu = 0", ":2: 'cpu = 0' replaces" },
			{ "cpu = 0\ncpu = all", ":2: 'cpu = all' replaces" });
	assert_int_equal(read_text("frequency = 9\nfrequency = 99", &config), 0);
	assert_int_equal(config.rate.frequency, 99);
	EXPECT_SAME(
		{ "cpu = 0\ncpu = 1\nexclude = idle\nexclude = guest\nevent = cs\nevent = faults",
		  "cpu = 0,1\nexclude = idle,guest\nevent = cs,faults" });
}

TEST(a_line_may_end_in_a_semicolon_or_a_comma)
{
	EXPECT_SAME({ "version = 1;\nfrequency = 9; # why\nnet = yes,",
		      "frequency = 9\nnet = yes" },
		    { "filter = comm == nginx;", "filter = comm == nginx" },
		    { "filter = \"comm == 'a;'\";", "filter = comm == 'a;'" },
		    { "cgroup = /a;\ncgroup = \"/b\",", "cgroup = /a\ncgroup = /b" });
}

TEST(only_a_later_version_advises_an_upgrade)
{
	EXPECT_ERRORS({ "version = 2;", "not '2'; upgrade it" },
		      { "version = v1", ":1: bad version 'v1'; write version = 1" },
		      { "version = 0", "bad version '0'" }, { "version =", "bad version ''" });
}

TEST(several_cgroups_in_one_value_are_refused)
{
	struct perfpin_config config;

	EXPECT_ERRORS({ "\ncgroup = /a, /b", ":2: '/a, /b' looks like several cgroups; repeat" },
		      { "cgroup = /a,/b", "several cgroups" },
		      { "cgroup = /a /b", "several cgroups" },
		      { "cgroup = /a; /b", "several cgroups" },
		      { "cgroup = /a, /", "several cgroups" },
		      { "cgroup = \"/a\", \"/b\"", "several cgroups" },
		      { "cgroup = [“/a”, “/b”]", "several cgroups" });
	EXPECT_WARNINGS({ "cgroup = a.slice, b.slice",
			  ":1: 'a.slice, b.slice' is taken as one path" },
			{ "cgroup = \"/a, /b\"", "is taken as one path" });
	assert_int_equal(read_flag("cgroup", "/a,/b", &config), -EUSAGE);
}

TEST(a_corrected_cgroup_is_never_the_whole_host)
{
	EXPECT_ERRORS({ "cgroup = /;", "whole host" }, { "cgroup = “/”", "whole host" },
		      { "cgroup = /" ZERO_WIDTH, "whole host" },
		      { "cgroup = /" THIN "#a", "whole host" }, { "cgroup = “”", "bad cgroup" },
		      { "cgroup = #/a", "bad cgroup" },
		      { "[cgroup = /a]", ":1: [cgroup = /a] is not a section" });
}

TEST(a_file_with_no_settings_gets_a_warning)
{
	EXPECT_WARNINGS({ "", "has no settings" },
			{ "[monitor]\n# cgroup = /a\n", "has no settings" });
	EXPECT_SAME({ "version = 1", "frequency = 49" });
}

TEST(a_setting_in_a_semicolon_comment_gets_a_warning)
{
	EXPECT_WARNINGS({ "net = yes ; cgroup = /a", ":1: '; cgroup = /a' is a comment" },
			{ "[monitor];cgroup=/a\nnet = yes", "';cgroup=/a' is a comment" },
			{ "cgroup = /a ; /b", "'; /b' is a comment" });
	EXPECT_SAME({ "; cgroup = /a\nnet = yes # cgroup = /b\ncpu = 0 ; cpu zero",
		      "net = yes\ncpu = 0" });
}

TEST(unusual_spaces_and_dashes_are_plain_ones)
{
	struct perfpin_config config;

	EXPECT_SAME({ "cpu = 0–3\nevent = page‑faults\nmax–cgroups = 9",
		      "cpu = 0-3\nevent = page-faults\nmax-cgroups = 9" },
		    { ZERO_WIDTH "# why\nmemory" THIN "=" THIN "2" THIN "M" THIN "# why",
		      "memory = 2M" },
		    { "cgroup = \"/a\"" NBSP "# why\n\fcgroup = /b" ZERO_WIDTH,
		      "cgroup = /a\ncgroup = /b" },
		    { "filter = cpu == '1' && comm" THIN "in (a" NBSP ",b" ZERO_WIDTH ")",
		      "filter = cpu == 1 && comm in (a,b)" });
	assert_int_equal(read_flag("cpu", "0–1", &config), 0);
	assert_int_equal(config.cpus.bits[0], 3);
	assert_int_equal(read_flag("window", "2" NBSP "s\r", &config), 0);
	assert_int_equal(config.window_ns, 2 * NSEC_PER_SEC);
}

TEST(a_doubtful_character_in_a_name_gets_a_warning)
{
	EXPECT_WARNINGS({ "cgroup = /a–b", ":1: the name '/a–b' contains a typographic dash" },
			{ "cgroup = /a#why", "contains '#'" },
			{ "filter = comm == “a—b”", "the name 'a—b' contains a typographic dash" },
			{ "filter = comm == nginx”", "contains a typographic quote" },
			{ "filter = comm == ng" ZERO_WIDTH "inx",
			  "contains an invisible character" },
			{ "filter = comm == \x93nginx\x94", "is not UTF-8" });
}

TEST(habits_from_other_formats_work_or_are_named)
{
	EXPECT_SAME({ "--frequency=99 Hz\nmax_cgroups: 9", "frequency = 99\nmax-cgroups = 9" },
		    { "cgroup = /bob's # it's his", "cgroup = /bob's" });
	EXPECT_ERRORS({ "cgroup == /a", ":1: '= /a' starts with a stray '='" },
		      { "cgroup => /a", "starts with a stray '>'" },
		      { "cgroup = /a // why", ":1: '// why' is not a comment; start one with #" });
}

TEST(unusual_names_keep_their_bytes)
{
	const struct example cgroups[] = {
		{ "cgroup = /a,b", "/a,b\n" },
		{ "cgroup = \"/a, /b;\"", "/a, /b;\n" },
		{ "cgroup = /a–b c", "/a–b c\n" },
		{ "cgroup = /名\u3000前", "/名\u3000前\n" },
		{ "cgroup = /“a”", "/“a”\n" },
		{ "cgroup = //a\\x2db", "/a\\x2db\n" },
		{ "cgroup = '/a" NBSP "'", "/a" NBSP "\n" },
		{ "cgroup = \"/\"", "/\n" },
	};
	const char *const filters[] = {
		"comm == \"“a”\"", "comm == Bob’s",	    "\"comm\" == \"a\"",  "comm == a–b",
		"cgroup == //a",   "comm == Worker#1",	    "comm == 名\u3000前", "comm == 'a;'",
		"comm == a\\\"“b", "comm == \"\\\" “a” \"",
	};
	struct perfpin_config config;
	char line[64];

	for_each_row(filter, filters) {
		snprintf(line, sizeof(line), "filter = %s", *filter);
		assert_int_equal(read_text(line, &config), 0);
		assert_string_equal(config.filter, *filter);
	}
	assert_int_equal(read_text("event = faults/name=a–b/", &config), 0);
	assert_string_equal(config.events[0].name, "a–b");
	for_each_row(cgroup, cgroups) {
		assert_int_equal(read_text(cgroup->typed, &config), 0);
		assert_string_equal(config.cgroups, cgroup->expected);
	}
}

TEST(a_cgroup_that_exists_is_taken_as_written)
{
	char own[PATH_MAX], path[PATH_MAX], directory[PATH_MAX];
	struct perfpin_config config;
	int err;

	if (!in_host_cgroup_namespace() || cgroup_of_self("", own) ||
	    format_path(path, "%s/typing-%d, a–b;", own[1] ? own : "", getpid()) ||
	    cgroup_directory(path, directory) || mkdir(directory, 0755))
		skip(); /* this user cannot create a cgroup */
	err = read_flag("cgroup", path, &config);
	rmdir(directory);
	assert_int_equal(err, 0);
	assert_string_equal(logged_text, "");
	assert_string_equal(after_prefix(config.cgroups, path) ?: config.cgroups, "\n");
}

RUN_TESTS()
