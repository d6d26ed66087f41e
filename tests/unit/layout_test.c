// SPDX-License-Identifier: MIT
#include "config/layout.h"
#include "unit.h"

#include "bpf/shared/private.h"

static __u64 ring_bytes(const struct perfpin_layout *layout)
{
	return layout->banks * (layout->profile_blocks * sizeof(struct perfpin_block) +
				layout->sample_slots * sizeof(struct perfpin_sample) +
				layout->sample_slots * layout->counters * sizeof(__u64) +
				layout->cache_sets * sizeof(struct cache_set));
}

TEST(the_default_is_4_mib_a_cpu_up_to_the_cap)
{
	const __u32 banks[] = { 1, 2, 16, 64, 65, 512 };

	for_each_row(count, banks) {
		struct perfpin_layout layout = { .banks = *count, .events = 1 };
		__u64 most = MIN(*count * 4 * MIB, 256 * MIB);

		assert_int_equal(layout_plan(0, 4096, &layout), 0);
		assert_in_range(layout.memory_bytes, most * 98 / 100, most);
	}
	assert_int_equal(layout_plan(0, 65536,
				     &(struct perfpin_layout){ .banks = PERFPIN_MAX_CPUS }),
			 0);
}

/* These rows are those of the table in docs/monitors.md. */
TEST(the_defaults_with_tables_are_as_documented_up_to_512_cpus)
{
	const struct {
		__u32 banks, mib, slots, least_mib;
	} rows[] = { { 2, 33, 37000, 25 },
		     { 16, 92, 37000, 27 },
		     { 64, 297, 37000, 36 },
		     { 128, 303, 18300, 47 },
		     { 512, 335, 4300, 114 } };

	for_each_row(row, rows) {
		struct perfpin_layout layout = { .banks = row->banks,
						 .events = 1,
						 .cgroups = DEFAULT_CGROUPS,
						 .pool_words = layout_default_pool_words(0) };
		__u64 processes;

		assert_int_equal(layout_plan(0, 4096, &layout), 0);
		assert_int_equal((layout.memory_bytes + MIB / 2) / MIB, row->mib);
		assert_in_range(layout.sample_slots, row->slots * 98 / 100, row->slots * 102 / 100);
		assert_int_equal(howmany(layout_least_memory(&layout, 4096), MIB), row->least_mib);
		/* The sampler indexes this map with a mask of the pid. */
		processes = layout_entries(&layout).processes / layout.banks;
		assert_true(processes && powerof2(processes));

		assert_int_equal(layout_plan((4ULL * row->banks + 72) * MIB, 4096, &layout), 0);
		assert_true(layout.sample_slots >= 12 * 60 * 49);
	}
}

TEST(a_budget_is_never_exceeded)
{
	__u64 seed = 4;

	for (int i = 0; i < 20000; i++) {
		size_t page_size = 4096 << (next_random(&seed) % 3 * 2);
		__u32 banks = 1 + next_random(&seed) % (i % 2 ? 8 : 512);
		__u64 budget = 1 + next_random(&seed) % (1ULL << (16 + i % 22));
		struct perfpin_layout layout = {
			.banks = banks,
			.events = 1 + next_random(&seed) % PERFPIN_MAX_EVENTS,
			.counters = next_random(&seed) % (PERFPIN_MAX_COUNTERS + 1),
		};
		int err = layout_plan(budget, page_size, &layout);

		assert_int_equal(err,
				 budget < layout_least_memory(&layout, page_size) ? -ENOSPC : 0);
		if (err)
			continue;
		assert_in_range(layout.memory_bytes, ring_bytes(&layout), budget);
		assert_true(layout.profile_blocks >= 8);
		/* A frame must be able to reach any record of its ring. */
		assert_true((__u64)layout.profile_blocks * PERFPIN_BLOCK_SIZE <=
			    8ULL << PERFPIN_FRAME_REF_BITS);
		assert_true((__u64)layout.sample_slots * banks * (1 + layout.counters) <=
			    UINT32_MAX);
	}
}

RUN_TESTS()
