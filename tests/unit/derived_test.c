// SPDX-License-Identifier: MIT
/* Frequency and IPC from made-up readings: no machine that the tests run on has these counters. */
#include "bpf/shared/scale.h"
#include "formats/counters.h"
#include "formats/samples.h"
#include "unit.h"

enum {
	MPERF,
	APERF,
	CYCLES,
	INSTRUCTIONS,
	COUNTERS
};

static struct status status = { .meta = {
					.mperf_hz = 2000000000,
					.layout = { .events = 1, .counters = COUNTERS },
					.config.counters = { { "m", .role = PERFPIN_ROLE_MPERF },
							     { "a", .role = PERFPIN_ROLE_APERF },
							     { "c", .role = PERFPIN_ROLE_CYCLES },
							     { "i",
							       .role = PERFPIN_ROLE_INSTRUCTIONS } },
				} };

static struct perfpin_tally tally(struct reading before, struct reading after)
{
	__u64 delta = scaled_delta(&before, &after);

	if (delta == PERFPIN_NOT_MEASURED)
		return (struct perfpin_tally){};
	return (struct perfpin_tally){ .sum = delta, .ns = after.enabled_ns - before.enabled_ns };
}

static void expect_in_json(const struct perfpin_tally *tallies, const char *expected)
{
	const struct perfpin_entry entry = { .comm = "", .cgroup = "", .counters = tallies };
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	sample_write_json(&status, &entry, &(struct named_stack){}, out);
	fclose(out);
	if (!strstr(text, expected))
		fail_msg("%s is not in %s", expected, text);
}

TEST(a_sample_has_frequency_and_ipc_across_a_wrap_and_multiplexing)
{
	const struct perfpin_tally tallies[] = {
		tally((struct reading){ .value = -500ULL }, (struct reading){ 1500, 1000, 1000 }),
		tally((struct reading){ .value = -1ULL }, (struct reading){ 2999, 1000, 1000 }),
		tally((struct reading){ .value = -750ULL }, (struct reading){ 750, 1000, 500 }),
		tally((struct reading){ .value = 0 }, (struct reading){ 1500, 1000, 250 }),
	};

	expect_in_json(tallies, "\"frequency_hz\": 3e+09, \"ipc\": 2}");
}

TEST(what_was_not_measured_gives_no_figure)
{
	const struct perfpin_tally tallies[] = {
		{ .sum = 0, .ns = 1000 },
		{ .sum = 5, .ns = 1000 },
		{ .sum = 7, .ns = 1000 },
		tally((struct reading){}, (struct reading){ 0, 1000, 0 }),
	};

	expect_in_json(tallies, "{\"m\": 0, \"a\": 5, \"c\": 7, \"i\": null}");
	expect_in_json(tallies, "\"frequency_hz\": null, \"ipc\": null}");
}

TEST(sums_go_by_the_time_that_each_counter_was_measured)
{
	const struct perfpin_tally first[] = { { .sum = 100, .ns = 50 },
					       { .sum = 50, .ns = 50 },
					       { .sum = 50, .ns = 50 },
					       { .sum = 25, .ns = 50 } };
	const struct perfpin_tally second[] = {
		{ .sum = 100, .ns = 50 }, { .sum = 200, .ns = 50 }, { .sum = 50, .ns = 50 }, {}
	};
	struct perfpin_tally sums[COUNTERS] = {};
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	tallies_add(sums, first, COUNTERS);
	tallies_add(sums, second, COUNTERS);
	counters_write_cells(&status.meta, sums, out);
	fclose(out);
	assert_non_null(strstr(text, " 25   2.50   0.50"));
}

TEST(counters_of_different_contexts_are_not_divided)
{
	struct perfpin_meta meta = status.meta;

	meta.config.counters[CYCLES].exclude = PERFPIN_CONTEXT_KERNEL;
	assert_int_equal(formulas_of(&meta).count, 1);
}

RUN_TESTS()
