// SPDX-License-Identifier: MIT
/* Reads the cgroup slots while a writer changes them, and when they are corrupt. */
#include <pthread.h>

#include "fake_monitor.h"
#include "unit.h"

#define EVICTIONS 200000

static struct perfpin_cgroup_slot *slots;
static struct perfpin_census *census;

static void fill(struct fake_monitor *fake)
{
	fake_create(fake);
	slots = fake->maps[PERFPIN_MAP_CGROUPS].base;
	census = fake->maps[PERFPIN_MAP_CENSUS].base;
	census->used = FAKE_CGROUPS;
	for (__u32 i = 1; i <= FAKE_CGROUPS; i++)
		slots[i] = (struct perfpin_cgroup_slot){
			.parent = i > 1, .lives = 1, .selected = { 1, 1 }, .own.cpu_ns = EVICTIONS
		};
	assert_int_equal(fake_open(fake), 0);
}

#define SET(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

/* Moves time from the children to the root, as evictions do, so the total stays the same. */
static void *evict(void *unused)
{
	for (int i = 0; i < EVICTIONS; i++) {
		struct perfpin_cgroup_slot *child = &slots[2 + i % (FAKE_CGROUPS - 1)];

		SET(census->sequence, census->sequence + 1);
		SET(slots[1].evicted.cpu_ns, slots[1].evicted.cpu_ns + 1);
		SET(child->own.cpu_ns, child->own.cpu_ns - 1);
		SET(slots[1].changed, census->sequence);
		SET(child->changed, census->sequence);
		SET(census->sequence, census->sequence + 1);
		for (volatile int pause = 0; pause < i % 1000; pause++)
			;
	}
	return NULL;
}

static int check_root(const struct perfpin_cgroup *cgroup, void *context)
{
	assert_string_equal(cgroup->path, "/");
	assert_int_equal(cgroup->total->cpu_ns, (__u64)FAKE_CGROUPS * EVICTIONS);
	*(__u64 *)context = cgroup->slot->evicted.cpu_ns;
	return 1;
}

TEST(an_eviction_is_seen_whole_or_not_at_all)
{
	AUTO(fake_release) struct fake_monitor fake;
	pthread_t writer;
	__u64 seen = 0;

	fill(&fake);
	assert_int_equal(pthread_create(&writer, NULL, evict, NULL), 0);
	while (seen < EVICTIONS)
		assert_int_equal(perfpin_reader_cgroups(fake.reader, check_root, &seen), 1);
	pthread_join(writer, NULL);
}

static int count_paths(const struct perfpin_cgroup *cgroup, void *context)
{
	assert_in_range(strlen(cgroup->path), 1, 4095);
	assert_in_range(cgroup->depth, 0, PERFPIN_MAX_CGROUP_LEVEL);
	++*(int *)context;
	return 0;
}

TEST(cycles_endless_chains_and_names_do_no_harm)
{
	AUTO(fake_release) struct fake_monitor fake;
	__u64 seed = 3;

	fill(&fake);
	for (int attempt = 0; attempt < 300; attempt++) {
		int visited = 0;

		census->used = attempt % 2 ? next_random(&seed) : FAKE_CGROUPS;
		for (__u32 i = 1; i <= FAKE_CGROUPS; i++) {
			slots[i].parent =
				next_random(&seed) % 40 ? i - 1 : next_random(&seed) % 120;
			memset(slots[i].name, attempt % 3 ? 0 : 'x', sizeof(slots[i].name));
		}
		assert_int_equal(perfpin_reader_cgroups(fake.reader, count_paths, &visited), 0);
		assert_in_range(visited, 0, FAKE_CGROUPS);
	}
}

RUN_TESTS()
