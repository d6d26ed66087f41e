// SPDX-License-Identifier: MIT
#include "base/host.h"
#include "base/log.h"
#include "read_config.h"

TEST(spelling_makes_no_difference)
{
	const char *const spellings[] = {
		"event\xc2\xa0=\xc2\xa0page-faults\nperiod=7\nmemory=2M\ncpu=0-1\nunwind=none\n",
		"[monitor] # why\nevent=faults\nperiod=7\nmemory=2M\ncpu=1\ncpu=0\nunwind=none\n",
		"event=page-faults\nperiod=7\nmemory=2M\ncpu=0-1\nunwind=none\n",
		"\xef\xbb\xbf[monitor]\r\nevent = page-faults\r\nperiod = 7\r\nmemory = 2M\r\ncpu = 0-1\r\nunwind = none",
		"\xef\xbb\xbf  EVENT = Page-Faults\n\tPeriod\t=\t7 \n  Memory = 2 mb\n CPU = 0, 1\nUnwind = NONE\n",
		"[ Monitor ]\nevent = \"page-faults\"\nperiod = '7' # why\n\"memory\" = \" 2M \"\ncpu: 0-1 ; both\nunwind = none\n",
		"# a comment\r\r; another\rversion = 1\revent = faults # short\rperiod = 7\rmemory = 2048K\rcpu = 0,1\runwind = none\r",
	};
	struct perfpin_config config;

	for_each_row(text, spellings) {
		assert_int_equal(read_config(*text, strlen(*text), &config), 0);
		assert_string_equal(config.events[0].name, "page-faults");
		assert_int_equal(config.rate.period, 7);
		assert_int_equal(config.rate.frequency, 0);
		assert_int_equal(config.memory, 2 * MIB);
		assert_int_equal(config.cpus.bits[0], 3);
		assert_int_equal(config.unwind, PERFPIN_UNWIND_NONE);
	}
}

TEST(quotes_protect_comment_signs_and_order_does_not_matter)
{
	const char *text = "cgroup = /z ; last\ncgroup = \"/a ;b\" # first\ncgroup = /z/\n"
			   "filter = comm == \"x #y\" # why\n";
	struct perfpin_config config;

	if (!in_host_cgroup_namespace())
		skip();
	assert_int_equal(read_config(text, strlen(text), &config), 0);
	assert_string_equal(config.cgroups, "/a ;b\n/z\n");
	assert_string_equal(config.filter, "comm == \"x #y\"");
}

TEST(a_mistake_gets_its_line_and_a_fix)
{
	const struct {
		const char *text, *expected;
	} mistakes[] = {
		{ "memory = 1M\n\nfrequncy = 9\n",
		  ":3: unknown key 'frequncy'; did you mean 'frequency'?" },
		{ "\r\nmemory = lots\r\n", ":2: bad memory size 'lots'" },
		{ "memory 1M\nwindow = 1s\n", ":1: not a setting" },
		{ "[web]\nmemory = 1M\n", ":2: unknown section [web]" },
		{ "frequency = 9\nperiod = 9\n", ":2: both a frequency" },
		{ "[monitor] cgroup = /a\n", ":1: there is text after the section's name" },
		{ "version = 2\n", ":1: this perfpin reads version 1" },
	};
	struct perfpin_config config;

	for_each_row(mistake, mistakes) {
		assert_int_equal(read_config(mistake->text, strlen(mistake->text), &config),
				 -EUSAGE);
		assert_non_null(strstr(logged_text, mistake->expected));
		assert_string_equal(strchr(logged_text, '\n'), "\n");
	}
	assert_int_equal(read_config("\xff\xfe"
				     "c\0p\0u\0",
				     8, &config),
			 -EUSAGE);
	assert_non_null(strstr(logged_text, "save the file as UTF-8"));
}

TEST(a_long_line_is_taken_whole_or_refused)
{
	struct perfpin_config config;
	char text[5000];

	snprintf(text, sizeof(text), "memory = %0*dM\n", 900, 3);
	assert_int_equal(read_config(text, strlen(text), &config), 0);
	assert_int_equal(config.memory, 3 * MIB);
	snprintf(text, sizeof(text), "memory = %0*dM\n", 4000, 3);
	assert_int_equal(read_config(text, strlen(text), &config), -EUSAGE);
	assert_non_null(strstr(logged_text, "the line is longer"));
}

RUN_TESTS()
