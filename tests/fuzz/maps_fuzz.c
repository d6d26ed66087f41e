// SPDX-License-Identifier: MIT
/* The input is a list of changes to the maps of a small monitor, before and after it is opened. */
#include "fuzz.h"
#include "tests/unit/fake_monitor.h"

#define CGROUPS 4

struct change {
	__u8 map;
	__u8 how;
	__u16 place; /* in units of four bytes */
	__u8 bytes[8];
};

enum {
	CHANGE_SIZE = 7, /* less one */
	CHANGE_XORS = 1 << 3,
	CHANGE_IS_LATE = 1 << 4,
};

static void fill(struct fake_monitor *fake)
{
	struct perfpin_cgroup_slot *slots;

	fake_create(fake);
	for (__u32 i = 0; i < 6; i++)
		fake_sample(fake, 700 * i + 1, i % 2, "comm", i % 3 ? "a" : "b", i);
	slots = fake->maps[PERFPIN_MAP_CGROUPS].base;
	for (__u32 i = 1; i <= CGROUPS; i++)
		slots[i] = (struct perfpin_cgroup_slot){ .id = i,
							 .parent = i / 2,
							 .selected = { 1, 1 },
							 .was_selected = 1,
							 .name = "a.service" };
	((struct perfpin_census *)fake->maps[PERFPIN_MAP_CENSUS].base)->used = CGROUPS;
}

/* Changes only what fill() has written, or most changes would hit unused memory. */
static size_t size_in_use(const struct fake_monitor *fake, enum perfpin_map map)
{
	return MIN(fake->maps[map].size,
		   map == PERFPIN_MAP_META    ? sizeof(struct perfpin_meta) :
		   map == PERFPIN_MAP_SAMPLES ? 8 * sizeof(struct perfpin_sample) :
						PERFPIN_BLOCK_SIZE);
}

static void apply(struct fake_monitor *fake, const uint8_t *data, size_t size, __u8 when)
{
	for (struct change change; size >= sizeof(change);
	     size -= sizeof(change), data += sizeof(change)) {
		size_t in_use;
		__u8 *bytes;

		memcpy(&change, data, sizeof(change));
		if ((change.how & CHANGE_IS_LATE) != when)
			continue;
		bytes = fake->maps[change.map % SHARED_MAPS].base;
		in_use = size_in_use(fake, change.map % SHARED_MAPS);
		for (size_t i = 0; i <= (change.how & CHANGE_SIZE); i++) {
			__u8 *byte = &bytes[(4 * (size_t)change.place + i) % in_use];

			*byte = change.bytes[i] ^ (change.how & CHANGE_XORS ? *byte : 0);
		}
	}
	/* A reader waits for a change that seems to be under way, which would take all the time. */
	fake->meta->sequence &= ~1U;
	fake->health->seen =
		fake->health->stored + fake->health->filtered + perfpin_dropped(fake->health);
	((struct perfpin_census *)fake->maps[PERFPIN_MAP_CENSUS].base)->sequence &= ~1ULL;
}

FUZZ(data, size)
{
	AUTO(source_close) struct source source = {};
	struct fake_monitor fake;

	fill(&fake);
	apply(&fake, data, size, 0);
	if (fake_open(&fake))
		return 0;
	source.reader = fake.reader;
	apply(&fake, data, size, CHANGE_IS_LATE);
	require(!source_refresh(&source));
	write_everything(&source);
	return 0;
}
