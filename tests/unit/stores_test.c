// SPDX-License-Identifier: MIT
/* The stores' events in a list, and their parts of the memory. */
#include "config/stores.h"

#include "base/log.h"
#include "config/layout.h"
#include "logged.h"
#include "pmu/event.h"
#include "read_config.h"
#include "reader/waits.h"

#define PAGE 4096

static int read_text(const char *text, struct perfpin_config *ret)
{
	return WITH_LOG(read_config(text, strlen(text), ret));
}

TEST(off_cpu_can_be_anywhere_in_a_list)
{
	static const struct {
		const char *text;
		const char *first;
		size_t perf_events;
		__u64 period_ns;
	} cases[] = {
		{ "event = off-cpu", PLACEHOLDER_EVENT, 1, DEFAULT_WAIT_PERIOD_NS },
		{ "event = Off-CPU, memory-growth", PLACEHOLDER_EVENT, 1, DEFAULT_WAIT_PERIOD_NS },
		{ "event = off-cpu\nperiod = 5000", PLACEHOLDER_EVENT, 1, 5000 },
		{ "event = off-cpu, cs\nperiod = 1", "context-switches", 1,
		  DEFAULT_WAIT_PERIOD_NS },
		{ "event = cpu-clock , off-cpu\nfrequency = 1000", "cpu-clock", 1, NSEC_PER_MSEC },
		{ "event = faults/period=2,name=a/,off-cpu/period=2ms/,cs", "a", 2, 2000000 },
		{ "event = {faults,cs}\nevent = off-cpu/freq=100/", "page-faults", 2, 10000000 },
		{ "event = off-cpu/period=1/", PLACEHOLDER_EVENT, 1, 1 },
	};
	struct perfpin_config config;

	for_each_row(row, cases) {
		assert_int_equal(read_text(row->text, &config), 0);
		assert_true(store_is_wanted(&config, PERFPIN_STORE_WAITS));
		assert_string_equal(config.events[0].name, row->first);
		assert_int_equal(events_count(config.events, PERFPIN_MAX_EVENTS), row->perf_events);
		assert_int_equal(wait_period_ns(&config), row->period_ns);
	}
}

TEST(a_bad_off_cpu_is_explained)
{
	static const char *const cases[][2] = {
		{ "event = off-cpu,off-cpu", "given twice" },
		{ "event = off-cpu:u", "takes no ':u'" },
		{ "event = off-cpu/name=a/", "takes no '/name=a/'" },
		{ "event = off-cpu/period=0/", "bad period '0'" },
		{ "event = off-cpu/period=2s/", "up to 1s" },
		{ "event = off-cpu/freq=0/", "bad freq '0'" },
		{ "event = offcpu", "did you mean off-cpu?" },
	};
	struct perfpin_config config;

	for_each_row(row, cases) {
		assert_int_equal(read_text((*row)[0], &config), -EUSAGE);
		assert_non_null(strstr(logged_text, (*row)[1]));
	}
}

TEST(a_budget_is_kept_and_divided_evenly)
{
	struct perfpin_layout stores[STORES];
	struct perfpin_config config;

	assert_int_equal(read_text("event = cpu-clock, off-cpu", &config), 0);
	for (__u32 banks = 1; banks <= 256; banks *= 4) {
		for (config.memory = MIB; config.memory <= 128 * MIB;
		     config.memory += config.memory / 3) {
			struct perfpin_layout layout = { .banks = banks, .events = 1 };
			const __u32 *blocks = &stores[PERFPIN_STORE_WAITS].profile_blocks;
			__u64 least, total;

			if (stores_plan(&config, PAGE, &layout, stores, &least)) {
				assert_true(least > config.memory);
				continue;
			}
			total = layout.memory_bytes;
			for_each_extra_store(store)
				total += stores[store].memory_bytes;
			assert_in_range(total, config.memory * 3 / 4, config.memory);
			/* The smallest rings have 8 blocks, which blurs the division of a small
			 * budget. */
			assert_in_range(*blocks + 8, layout.profile_blocks * 2 / 3,
					layout.profile_blocks * 9 / 8 + 16);
		}
	}
}

RUN_TESTS()
