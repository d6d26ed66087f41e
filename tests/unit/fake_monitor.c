// SPDX-License-Identifier: MIT
#include "fake_monitor.h"

#include <sys/mman.h>

static struct mapped_array fake_array(size_t value_size, __u32 entries)
{
	size_t size = value_size * entries;
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return (struct mapped_array){
		.base = base, .size = size, .value_size = value_size, .entries = entries
	};
}

void fake_create(struct fake_monitor *fake)
{
	*fake = (struct fake_monitor){ .maps = {
					       fake_array(sizeof(struct perfpin_meta), 1),
					       fake_array(sizeof(struct perfpin_health), 1),
					       fake_array(sizeof(struct perfpin_block),
							  FAKE_BLOCKS),
					       fake_array(sizeof(struct perfpin_sample),
							  FAKE_SLOTS),
					       fake_array(sizeof(__u64), 1),
					       fake_array(sizeof(struct perfpin_cgroup_slot),
							  1 + FAKE_CGROUPS),
					       fake_array(sizeof(struct perfpin_census), 1),
				       } };
	fake->health = fake->maps[PERFPIN_MAP_HEALTH].base;
	fake->meta = fake->maps[PERFPIN_MAP_META].base;
	*fake->meta = (struct perfpin_meta){
		.magic = PERFPIN_MAGIC,
		.abi = PERFPIN_ABI_VERSION,
		.generation = 1,
		.started_ns = 1,
		.layout = { .banks = 1,
			    .profile_blocks = FAKE_BLOCKS,
			    .sample_slots = FAKE_SLOTS,
			    .events = 1,
			    .cgroups = FAKE_CGROUPS },
		.config = { .events = { { .name = "cpu-clock" } },
			    .rate.frequency = 49,
			    .window_ns = FAKE_WINDOW_NS },
	};
}

int fake_open(struct fake_monitor *fake)
{
	struct mapped_array given[SHARED_MAPS];

	return reader_adopt(memcpy(given, fake->maps, sizeof(given)), &fake->reader);
}

int fake_open_store(struct fake_monitor *fake, enum perfpin_store type, struct fake_monitor *store)
{
	AUTO(close_reader) struct perfpin_reader *reader = reader_new();
	int err;

	memcpy(reader->maps, store->maps, STORE_MAPS * sizeof(*store->maps));
	for (size_t i = STORE_MAPS; i < SHARED_MAPS; i++)
		array_unmap(&store->maps[i]);
	reader->store = type;
	err = reader_take_layout(reader);
	if (!err)
		err = reader_check_shapes(reader, STORE_MAPS);
	if (!err)
		store->reader = fake->reader->stores[type] = TAKE_PTR(reader);
	return err;
}

void fake_add_history(struct fake_monitor *fake)
{
	struct mapped_array *maps = fake->reader->history;

	maps[HISTORY_MAP_STATS] = fake_array(sizeof(struct perfpin_cgroup_stats), 1 + FAKE_CGROUPS);
	maps[HISTORY_MAP_INFO] = fake_array(sizeof(struct perfpin_history_info), 1);
	maps[HISTORY_MAP_ROWS] = fake_array(PERFPIN_HISTORY_ROW_SIZE(0), FAKE_HISTORY_ROWS);
	*(struct perfpin_history_info *)maps[HISTORY_MAP_INFO].base =
		(struct perfpin_history_info){ .since_ns = 1, .generations = { 0, 1 } };
}

void fake_release(struct fake_monitor *fake)
{
	close_reader(&fake->reader);
}

__u64 fake_append(struct fake_monitor *fake, __u64 time_ns, union record *record,
		  struct perfpin_record header)
{
	struct perfpin_block *blocks = fake->maps[PERFPIN_MAP_PROFILE].base, *block;
	__u64 position = fake->health->profile_head;

	record->header = header;
	if (-position % PERFPIN_BLOCK_SIZE < header.size) {
		if (position % PERFPIN_BLOCK_SIZE)
			blocks[position / PERFPIN_BLOCK_SIZE % FAKE_BLOCKS]
				.words[position % PERFPIN_BLOCK_SIZE / 8] = 0;
		position = roundup(position, PERFPIN_BLOCK_SIZE);
		blocks[position / PERFPIN_BLOCK_SIZE % FAKE_BLOCKS].header =
			(struct perfpin_block_header){ position, time_ns, fake->health->stored };
		position += sizeof(block->header);
	}
	block = &blocks[position / PERFPIN_BLOCK_SIZE % FAKE_BLOCKS];
	memcpy(&block->words[position % PERFPIN_BLOCK_SIZE / 8], record, header.size);
	fake->health->profile_head = position + header.size;
	return position;
}

struct perfpin_count_record fake_stack(struct fake_monitor *fake, __u64 time_ns, __u32 pid,
				       const char *comm, const char *name, __u64 offset)
{
	union record record = { .cgroup = { .id = 1, .path = "/a" } };
	__u64 cgroup = fake_append(fake, time_ns, &record, FAKE_HEADER(24, CGROUP, 0));
	__u64 process, frame, callers;

	record = (union record){ .process.pid = pid };
	memcpy(record.process.comm, comm, strnlen(comm, PERFPIN_COMM_SIZE));
	process = fake_append(fake, time_ns, &record, FAKE_HEADER(48, PROCESS, cgroup / 8));

	record = (union record){};
	snprintf(record.file.path, 32, "/nowhere/%s", name);
	snprintf((char *)&record.file.id, sizeof(record.file.id), "%s", name);
	frame = fake_append(fake, time_ns, &record, FAKE_HEADER(80, FILE, 0)) / 8 %
		(1 << PERFPIN_FRAME_REF_BITS);
	frame = (__u64)PERFPIN_FRAME_FILE << PERFPIN_FRAME_KIND_SHIFT |
		frame << PERFPIN_FRAME_REF_SHIFT | offset;

	record = (union record){ .callers.frames = { frame + 1 } };
	callers = fake_append(fake, time_ns, &record, FAKE_HEADER(16, CALLERS, 1));

	return (struct perfpin_count_record){ .process = process / 8,
					      .user_end = PERFPIN_END_COMPLETE,
					      .user_callers = callers / 8,
					      .user_leaf = frame,
					      .count = 1,
					      .weight = 10 };
}

void fake_publish(struct fake_monitor *fake, const void *sample)
{
	struct perfpin_sample *samples = fake->maps[PERFPIN_MAP_SAMPLES].base;

	memcpy(&samples[fake->health->stored++ % FAKE_SLOTS], sample, sizeof(*samples));
	fake->health->seen++;
}

void fake_sample(struct fake_monitor *fake, __u64 time_ns, __u32 pid, const char *comm,
		 const char *name, __u64 offset)
{
	union record record = { .count = fake_stack(fake, time_ns, pid, comm, name, offset) };
	const __u64 count = fake_append(fake, time_ns, &record,
					FAKE_HEADER(56, COUNT, time_ns / FAKE_WINDOW_NS));

	fake_publish(fake, &(struct perfpin_sample){ time_ns, 10, count, pid, pid });
}

struct perfpin_wait_record *fake_wait(struct fake_monitor *fake, __u32 tid, __u64 begin_ns,
				      __u64 end_ns, __u64 ran_ns)
{
	const __u64 window_ns = fake->meta->config.window_ns;
	struct perfpin_wait_record wait = { .count = fake_stack(fake, ran_ns, tid, "comm", "a", 0),
					    .first_window = begin_ns / window_ns,
					    .last_window = (end_ns - 1) / window_ns };
	struct perfpin_wait_sample sample = { .time_ns = ran_ns,
					      .weight = end_ns - begin_ns,
					      .delay_us = (ran_ns - end_ns) / NSEC_PER_USEC,
					      .tid = tid };
	const struct mapped_array *profile = &fake->maps[PERFPIN_MAP_PROFILE];
	union record record;

	wait.count.weight = sample.weight;
	if (wait.first_window != wait.last_window) {
		wait.first_ns = window_ns - begin_ns % window_ns;
		wait.last_ns = end_ns - wait.last_window * window_ns;
	}
	memcpy(&record, &wait, sizeof(wait));
	sample.record = fake_append(fake, ran_ns, &record,
				    FAKE_HEADER(sizeof(wait), COUNT, ran_ns / window_ns));
	fake_publish(fake, &sample);
	return (void *)((char *)profile->base + sample.record % profile->size);
}
