// SPDX-License-Identifier: MIT
/*
 * The input's first byte chooses a store of a small monitor. The rest is a list of changes to what
 * a reader of that store reads, before and after it is opened.
 */
#include "fuzz.h"
#include "reader/threads.h"
#include "tests/unit/fake_monitor.h"

#define CGROUPS 4
#define SAMPLES 6
#define THREADS 3

struct change {
	__u8 region;
	__u8 how;
	__u16 place; /* in units of four bytes */
	__u8 bytes[8];
};

enum {
	CHANGE_SIZE = 7, /* less one */
	CHANGE_XORS = 1 << 3,
	CHANGE_IS_LATE = 1 << 4,
};

/* What may be changed. It is only what has been written, or most changes would hit unused memory. */
struct regions {
	struct {
		__u8 *bytes;
		size_t size;
	} all[SHARED_MAPS + HISTORY_MAPS];
	size_t count;
};

/* The task iterator's output. */
static struct thread_items {
	struct perfpin_records_item records;
	__u8 ring[1024];
	struct perfpin_thread_item threads[THREADS];
	struct perfpin_item end;
} items;

/* The linker substitutes this for libbpf's. */
int __wrap_bpf_iter_create(int link);
int __wrap_bpf_iter_create(int link)
{
	return file_of(&items, sizeof(items));
}

static void add_region(struct regions *regions, void *bytes, size_t size)
{
	regions->all[regions->count].bytes = bytes;
	regions->all[regions->count++].size = size;
}

static __u32 append(struct fake_monitor *fake, union record record, struct perfpin_record header)
{
	return fake_append(fake, 1, &record, header) / 8;
}

static __u32 append_name(struct fake_monitor *fake, struct perfpin_record header, __u8 encoding)
{
	const struct {
		struct perfpin_text text;
		char bytes[4];
	} piece = { { .size = 4, .encoding = encoding }, "a/b" };
	union record record = { .name.first_line = 1 };

	memcpy(record.name.pieces, &piece, sizeof(piece));
	return append(fake, record, header);
}

static __u32 append_labelled_process(struct fake_monitor *fake)
{
	const union record labels = {
		.labels = { .trace_id = { 1 }, .span_id = { 2 }, .text = "\1\2abc\3\1pid1" }
	};
	const __u32 cgroup = append(fake, (union record){ .cgroup = { .id = 1, .path = "/a" } },
				    FAKE_HEADER(24, CGROUP, 0));
	union record process = { .process = { .pid = 7, .comm = "comm" } };

	process.process.reserved = append(fake, labels, FAKE_HEADER(48, LABELS, 1 << 16 | 2));
	return append(fake, process, FAKE_HEADER(48, PROCESS, cgroup));
}

/* Stores a count record with labels, whose stack goes on in outer callers and has a runtime's
 * frames. */
static __u64 append_rich_stack(struct fake_monitor *fake)
{
	union record record = { .count = fake_stack(fake, 1, 7, "comm", "a", 0) };
	const __u64 frame = record.count.user_leaf;
	const __u64 end = (__u64)PERFPIN_END_COMPLETE << 32;
	const __u32 outer = append(fake, (union record){ .callers.frames = { frame, end } },
				   FAKE_HEADER(24, OUTER_CALLERS, 1));
	const __u32 source = append_name(fake, FAKE_HEADER(24, SOURCE, 0), PERFPIN_TEXT_UTF16);
	const __u64 function =
		append_name(fake, FAKE_HEADER(24, FUNCTION, source), PERFPIN_TEXT_CLASS);
	struct perfpin_runtime_link link = { .leaf = function << PERFPIN_RUNTIME_REF_SHIFT };

	link.runtime = append(fake, (union record){ .runtime.name = "CPython 3.12" },
			      FAKE_HEADER(40, RUNTIME, PERFPIN_LANGUAGE_PYTHON));
	link.callers = append(fake, (union record){ .callers.frames = { link.leaf | 1 } },
			      FAKE_HEADER(16, RUNTIME_CALLERS, 0));
	record.count.user_callers =
		append(fake, (union record){ .callers.frames = { frame, end | outer } },
		       FAKE_HEADER(24, CALLERS, 1));
	record.count.process = append_labelled_process(fake);
	record.count.reserved = PERFPIN_RUNTIME_COMPLETE;
	memcpy(&record.tallies, &link, sizeof(link));
	return 8ULL * append(fake, record, FAKE_HEADER(72, COUNT, 0));
}

static void fill_samples(struct fake_monitor *fake)
{
	fake_publish(fake, &(struct perfpin_sample){ 1, 10, append_rich_stack(fake), 7, 7 });
	for (__u32 i = 0; i < SAMPLES; i++)
		fake_sample(fake, 700 * i + 1, i % 2, "comm", i % 3 ? "a" : "b", i);
}

static struct perfpin_item item_header(size_t size, enum perfpin_item_type type)
{
	return (struct perfpin_item){ .size = size,
				      .type = type,
				      .version = PERFPIN_THREADS_VERSION };
}

/* The list of threads borrows the first records of the store's ring. */
static void fill_waits(struct fake_monitor *fake)
{
	const __u64 record = append_rich_stack(fake);

	items = (struct thread_items){
		.records.header = item_header(sizeof(items.records) + sizeof(items.ring),
					      PERFPIN_ITEM_RECORDS),
		.end = item_header(sizeof(items.end), PERFPIN_ITEM_END),
	};
	memcpy(items.ring, fake->maps[PERFPIN_MAP_PROFILE].base, sizeof(items.ring));
	for (__u32 i = 0; i < THREADS; i++)
		items.threads[i] = (struct perfpin_thread_item){
			.header = item_header(sizeof(*items.threads), PERFPIN_ITEM_THREAD),
			.record = record,
			.time_ns = FUZZ_NOW_NS,
			.since_ns = 8000,
			.tid = i + 1,
			.state = 2 * i,
			.waited_ns = { 1500 },
		};
	for (__u64 i = 1; i <= SAMPLES; i++)
		fake_wait(fake, i, 500 * i, 1550 * i, 1550 * i);
}

static void fill_exits(struct fake_monitor *fake)
{
	struct perfpin_sample *second_ring =
		(struct perfpin_sample *)fake->maps[PERFPIN_MAP_SAMPLES].base + FAKE_SLOTS / 2;
	const __u64 stack = append_rich_stack(fake);

	for (__u32 kind = PERFPIN_EXIT_STATUS; kind <= PERFPIN_EXIT_OOM; kind++) {
		struct perfpin_exit_record exit = {
			.cause = { .kind = kind, .signal = 3 * kind, .sender = kind },
			.oom_cgroup = sizeof(struct perfpin_block_header) / 8,
			.finished = kind % 2 ? stack : 0,
			.runtime_place = 1,
			.latest = { .time_ns = 700 * kind + 1, .number = 2, .pid = kind },
		};

		exit.latest.record = 8ULL * append(fake, (union record){ .exit = exit },
						   FAKE_HEADER(sizeof(exit), EXIT, stack / 8));
		memcpy(&second_ring[kind], &exit.latest.start_ns, sizeof(*second_ring));
		fake_publish(fake, &exit.latest);
	}
}

static void fill_cgroups(struct fake_monitor *fake, struct regions *regions)
{
	struct perfpin_cgroup_slot *slots = fake->maps[PERFPIN_MAP_CGROUPS].base;
	struct perfpin_census *census = fake->maps[PERFPIN_MAP_CENSUS].base;

	for (__u32 i = 1; i <= CGROUPS; i++)
		slots[i] = (struct perfpin_cgroup_slot){ .id = i,
							 .parent = i / 2,
							 .selected = { 1, 1 },
							 .was_selected = 1,
							 .name = "a.service" };
	census->used = CGROUPS;
	add_region(regions, slots, (1 + CGROUPS) * sizeof(*slots));
	add_region(regions, census, sizeof(*census));
}

static void fill_history(struct fake_monitor *fake, struct regions *regions)
{
	const struct mapped_array *maps = fake->reader->history, *rows = &maps[HISTORY_MAP_ROWS];
	struct perfpin_history_info *info;
	struct perfpin_cgroup_stats *stats;

	fake_add_history(fake);
	info = maps[HISTORY_MAP_INFO].base;
	stats = maps[HISTORY_MAP_STATS].base;
	for (__u32 i = 1; i <= CGROUPS; i++) {
		const struct perfpin_history_row row = { .position = ++info->head,
							 .time_ns = (__u64)i * FAKE_WINDOW_NS,
							 .updated_ns = i * FAKE_WINDOW_NS + 1,
							 .slot = i,
							 .parent = i / 2,
							 .memory.bytes = i,
							 .usage.cpu_ns = i };

		stats[i].since_ns = 1;
		memcpy((char *)rows->base + (size_t)i * rows->value_size, &row, rows->value_size);
	}
	add_region(regions, info, sizeof(*info));
	add_region(regions, stats, (1 + CGROUPS) * sizeof(*stats));
	add_region(regions, rows->base, (1ULL + CGROUPS) * rows->value_size);
}

static void fill(struct fake_monitor *fake, enum perfpin_store store, struct regions *regions)
{
	fake_create(fake);
	if (store == PERFPIN_STORE_WAITS) {
		fill_waits(fake);
		add_region(regions, &items, sizeof(items));
	} else if (store == PERFPIN_STORE_EXITS) {
		fill_exits(fake);
	} else {
		fill_samples(fake);
	}
	if (store == PERFPIN_STORE_SAMPLES)
		fill_cgroups(fake, regions);
	add_region(regions, fake->meta, sizeof(*fake->meta));
	add_region(regions, fake->health, sizeof(*fake->health));
	add_region(regions, fake->maps[PERFPIN_MAP_PROFILE].base, fake->health->profile_head);
	add_region(regions, fake->maps[PERFPIN_MAP_SAMPLES].base,
		   (store == PERFPIN_STORE_EXITS ? FAKE_SLOTS : 8) * sizeof(struct perfpin_sample));
}

static void apply(struct fake_monitor *fake, const struct regions *regions, const uint8_t *data,
		  size_t size, __u8 when)
{
	struct perfpin_census *census = fake->maps[PERFPIN_MAP_CENSUS].base;

	for (struct change change; size >= sizeof(change);
	     size -= sizeof(change), data += sizeof(change)) {
		memcpy(&change, data, sizeof(change));
		if ((change.how & CHANGE_IS_LATE) != when)
			continue;
		change.region %= regions->count;
		require(regions->all[change.region].size);
		for (size_t i = 0; i <= (change.how & CHANGE_SIZE); i++) {
			const size_t at = 4 * (size_t)change.place + i;
			__u8 *byte = &regions->all[change.region]
					      .bytes[at % regions->all[change.region].size];

			*byte = change.bytes[i] ^ (change.how & CHANGE_XORS ? *byte : 0);
		}
	}
	/* A reader waits for a change that seems to be under way, which would take all the time. */
	fake->meta->sequence &= ~1U;
	fake->health->seen =
		fake->health->stored + fake->health->filtered + perfpin_dropped(fake->health);
	if (census)
		census->sequence &= ~1ULL;
}

FUZZ(data, size)
{
	const enum perfpin_store store = size ? *data % STORES : PERFPIN_STORE_SAMPLES;
	struct fake_monitor monitor, other, *fake = store ? &other : &monitor;
	AUTO(source_close) struct source source = {};
	struct regions regions = {};

	if (!size)
		return 0;
	fill(fake, store, &regions);
	apply(fake, &regions, data + 1, size - 1, 0);
	if (store)
		fake_create(&monitor);
	if (fake_open(&monitor))
		return 0;
	source.reader = monitor.reader;
	if (store && fake_open_store(&monitor, store, fake))
		return 0;
	if (store == PERFPIN_STORE_SAMPLES)
		fill_history(fake, &regions);
	if (store == PERFPIN_STORE_WAITS)
		require(!reader_set_threads_link(source.reader, 0));
	source.reader->gives_deep_stacks = source.reader->gives_runtime_frames = true;
	apply(fake, &regions, data + 1, size - 1, CHANGE_IS_LATE);
	require(!source_refresh(&source));
	write_everything(&source, store);
	return 0;
}
