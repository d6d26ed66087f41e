// SPDX-License-Identifier: MIT
/* Reads a history of cgroups that was written by the test, and one that is corrupt. */
#include "fake_monitor.h"
#include "unit.h"

enum {
	ROOT = 1,
	SHOP,
	REUSED,
	REUSED_CHILD,
};

static struct perfpin_cgroup_stats *stats;
static struct perfpin_history_info *info;

static void fill(struct fake_monitor *fake)
{
	static const char *const names[] = { [ROOT] = "", "shop", "new", "child" };
	struct perfpin_cgroup_slot *slots;

	fake_create(fake);
	slots = fake->maps[PERFPIN_MAP_CGROUPS].base;
	((struct perfpin_census *)fake->maps[PERFPIN_MAP_CENSUS].base)->used = REUSED_CHILD;
	assert_int_equal(fake_open(fake), 0);
	fake_add_history(fake);
	stats = fake->reader->history[HISTORY_MAP_STATS].base;
	info = fake->reader->history[HISTORY_MAP_INFO].base;
	for (__u32 i = ROOT; i <= REUSED_CHILD; i++) {
		slots[i] = (struct perfpin_cgroup_slot){ .parent = i == REUSED ? ROOT : i - 1,
							 .lives = 1,
							 .selected = { 1, 1 } };
		snprintf(slots[i].name, sizeof(slots[i].name), "%s", names[i]);
		stats[i] = (struct perfpin_cgroup_stats){ .since_ns = 1, .memory = UNKNOWN_MEMORY };
	}
}

static void add_row(struct fake_monitor *fake, __u64 time_ns, __u32 slot, __u32 parent,
		    __u64 cpu_ns, __u64 bytes)
{
	const struct mapped_array *ring = &fake->reader->history[HISTORY_MAP_ROWS];
	const struct perfpin_history_row row = {
		.position = ++info->head,
		.time_ns = rounddown(time_ns, FAKE_WINDOW_NS),
		.updated_ns = time_ns,
		.slot = slot,
		.parent = parent,
		.memory = { .bytes = bytes, .peak_bytes = 2 * bytes },
		.usage.cpu_ns = cpu_ns,
	};

	memcpy((char *)ring->base + row.position % ring->entries * ring->value_size, &row,
	       ring->value_size);
}

struct found {
	const char *path;
	__u64 cpu_ns;
	struct perfpin_memory memory;
};

static int find_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	struct found *found = context;

	if (!streq(cgroup->path, found->path))
		return 0;
	found->cpu_ns = cgroup->total->cpu_ns;
	found->memory = *cgroup->memory;
	return 1;
}

static struct found between(struct fake_monitor *fake, const char *path, __u64 from_ns, __u64 to_ns)
{
	struct found found = { .path = path };

	assert_int_equal(perfpin_reader_cgroups_between(fake->reader, from_ns, to_ns, find_cgroup,
							&found),
			 1);
	return found;
}

TEST(an_idle_interval_has_the_memory_that_was_in_use)
{
	AUTO(fake_release) struct fake_monitor fake;

	fill(&fake);
	add_row(&fake, 2100, SHOP, ROOT, 1, 50);
	add_row(&fake, 5100, SHOP, ROOT, 1, 10);
	stats[SHOP].memory = (struct perfpin_memory){ .bytes = 10, .peak_bytes = 100 };
	stats[SHOP].memory_changed_ns = 5100;

	assert_int_equal(between(&fake, "/shop", 1000, 2000).memory.bytes, PERFPIN_NOT_MEASURED);
	assert_int_equal(between(&fake, "/shop", 2000, 3000).memory.peak_bytes, 100);
	assert_int_equal(between(&fake, "/shop", 3000, 5000).memory.bytes, 50);
	assert_int_equal(between(&fake, "/shop", 3000, 6000).memory.bytes, 10);
	assert_int_equal(between(&fake, "/shop", 3000, 6000).memory.peak_bytes, 50);
	assert_int_equal(between(&fake, "/shop", 7000, 8000).memory.peak_bytes, 10);
}

TEST(the_rows_of_evicted_cgroups_go_to_their_ancestor_and_never_to_the_next_path)
{
	AUTO(fake_release) struct fake_monitor fake;

	fill(&fake);
	/* The parent's row is opened first, but changed last, when the parent is removed. */
	add_row(&fake, 1900, REUSED, SHOP, 1, 7);
	add_row(&fake, 1800, REUSED_CHILD, REUSED, 10, 7);
	stats[REUSED].since_ns = stats[REUSED_CHILD].since_ns = 1950;
	add_row(&fake, 1960, REUSED_CHILD, REUSED, 100, 3);

	assert_int_equal(between(&fake, "/shop", 0, FOREVER).cpu_ns, 11);
	assert_int_equal(between(&fake, "/shop", 0, FOREVER).memory.bytes, PERFPIN_NOT_MEASURED);
	assert_int_equal(between(&fake, "/new", 0, FOREVER).cpu_ns, 100);
	assert_int_equal(between(&fake, "/", 0, FOREVER).cpu_ns, 111);
}

TEST(a_ring_that_has_wrapped_is_complete_from_the_window_after_its_oldest_row)
{
	AUTO(fake_release) struct fake_monitor fake;
	__u64 since_ns;

	fill(&fake);
	for (__u64 i = 0; i < FAKE_HISTORY_ROWS + 3; i++) {
		assert_int_equal(perfpin_reader_history_since(fake.reader, &since_ns), 0);
		assert_int_equal(since_ns > 1, i > FAKE_HISTORY_ROWS);
		add_row(&fake, 1000 + 500 * i, SHOP, ROOT, 1, 0);
	}
	assert_int_equal(perfpin_reader_history_since(fake.reader, &since_ns), 0);
	assert_int_equal(since_ns, 3000);

	fake.meta->generation = 3;
	assert_int_equal(perfpin_reader_history_since(fake.reader, &since_ns), -ENODATA);
}

static int check_row(const char *path, const struct perfpin_history_row *row, void *context)
{
	assert_int_equal(*path, '/');
	++*(int *)context;
	return 0;
}

TEST(corrupt_rows_and_heads_do_no_harm)
{
	AUTO(fake_release) struct fake_monitor fake;
	struct perfpin_cgroup_slot *slots;
	__u64 seed = 5;
	int total = 0;

	fill(&fake);
	slots = fake.maps[PERFPIN_MAP_CGROUPS].base;
	for (int attempt = 0; attempt < 500; attempt++) {
		struct found none = { .path = "" };

		info->head = attempt % 2 ? next_random(&seed) : UINT64_MAX - attempt;
		for (int i = 0; i < FAKE_HISTORY_ROWS; i++)
			add_row(&fake, next_random(&seed), next_random(&seed) % 7,
				next_random(&seed) % 7, next_random(&seed), next_random(&seed));
		slots[SHOP + attempt % 3].parent = next_random(&seed) % 7;
		stats[SHOP + attempt % 3].since_ns = next_random(&seed);
		assert_int_equal(perfpin_reader_history(fake.reader, 0, FOREVER, check_row, &total),
				 0);
		assert_int_equal(perfpin_reader_cgroups_between(fake.reader, next_random(&seed),
								FOREVER, find_cgroup, &none),
				 0);
	}
	assert_true(total > 0);
}

RUN_TESTS()
