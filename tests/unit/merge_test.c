// SPDX-License-Identifier: MIT
/* A cursor over many banks, and the search of their rings for JIT frames. */
#include "fake_monitor.h"
#include "unit.h"

#define BANKS	37
#define SAMPLES 1500

struct host {
	struct fake_monitor banks[BANKS];
	struct perfpin_reader *reader;
};

static void host_release(struct host *host)
{
	for_each_row(bank, host->banks)
		fake_release(bank);
	close_reader(&host->reader);
}

static void host_create(struct host *host)
{
	host->reader = NULL;
	for (__u32 cpu = 0; cpu < BANKS; cpu++) {
		fake_create(&host->banks[cpu]);
		host->banks[cpu].health->cpu = cpu;
		assert_int_equal(fake_open(&host->banks[cpu]), 0);
	}
}

/* Opens one monitor that has the rings of all the fake ones. */
static void host_open(struct host *host)
{
	struct perfpin_meta meta = *host->banks->meta;
	struct mapped_array maps[SHARED_MAPS];

	meta.layout.banks = BANKS;
	for (int map = 0; map < SHARED_MAPS; map++) {
		const struct array_shape shape = shared_map_shape(&meta.layout, map);
		const size_t own_size = host->banks->maps[map].size;
		char *base = calloc(shape.entries, shape.value_size);

		assert_non_null(base);
		maps[map] = (struct mapped_array){ .base = base,
						   .size = shape.entries * shape.value_size,
						   .value_size = shape.value_size,
						   .entries = shape.entries,
						   .is_allocated = true };
		for (size_t bank = 0; bank < maps[map].size / own_size; bank++)
			memcpy(base + bank * own_size, host->banks[bank].maps[map].base, own_size);
	}
	memcpy(maps[PERFPIN_MAP_META].base, &meta, sizeof(meta));
	assert_int_equal(reader_adopt(maps, &host->reader), 0);
}

struct order {
	__u64 time_ns;
	__u32 cpu;
	__u32 count;
	bool is_seen[SAMPLES];
};

/* Stops now and then, so that the merge has to begin again from the middle. */
static int check_order(const struct perfpin_entry *entry, void *context)
{
	struct order *order = context;

	assert_int_equal(entry->lost, 0);
	assert_true(entry->time_ns > order->time_ns ||
		    (entry->time_ns == order->time_ns && entry->cpu >= order->cpu));
	assert_false(TAKE(order->is_seen[entry->pid], true));
	order->time_ns = entry->time_ns;
	order->cpu = entry->cpu;
	return ++order->count % 97 == 0;
}

TEST(many_banks_are_merged_by_time_and_then_by_cpu)
{
	AUTO(host_release) struct host host;
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	struct order order = {};
	__u64 seed = 3, time_ns = 1;

	host_create(&host);
	/* Half of the samples have the time of the one before. The first and last banks stay empty.
	 */
	for (__u32 pid = 0; pid < SAMPLES; pid++) {
		time_ns += next_random(&seed) % 2;
		fake_sample(&host.banks[1 + next_random(&seed) % (BANKS - 2)], time_ns, pid, "comm",
			    "file", 0);
	}
	host_open(&host);
	assert_int_equal(perfpin_cursor_open(host.reader, 0, &cursor), 0);
	while (perfpin_cursor_read(cursor, check_order, &order) == 1)
		;
	assert_int_equal(order.count, SAMPLES);
}

TEST(one_jit_frame_is_found_in_any_kind_of_record)
{
	const __u64 frame = (__u64)PERFPIN_FRAME_ANON << PERFPIN_FRAME_KIND_SHIFT | 0x1000;
	const struct {
		union record record;
		struct perfpin_record header;
		bool has_jit_frame;
	} cases[] = {
		{ { .count.user_leaf = frame }, FAKE_HEADER(56, COUNT, 0), true },
		{ { .callers.frames = { 0, frame } }, FAKE_HEADER(24, CALLERS, 2), true },
		{ { .callers.frames = { frame } }, FAKE_HEADER(24, OUTER_CALLERS, 1), true },
		{ { .count.weight = frame }, FAKE_HEADER(56, COUNT, 0), false },
	};

	for_each_row(given, cases) {
		AUTO(host_release) struct host host;
		struct fake_monitor *bank = &host.banks[BANKS - 1];
		union record record = given->record;

		host_create(&host);
		for (int i = 0; i < 60; i++) {
			fake_sample(bank, 5, 1, "comm", "file", 0);
			if (i == 30)
				fake_append(bank, 5, &record, given->header);
		}
		host_open(&host);
		assert_int_equal(reader_may_have_jit_frames(host.reader, 0), given->has_jit_frame);
	}
}

RUN_TESTS()
