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

static __u64 append(struct fake_monitor *fake, __u64 time_ns, union record *record,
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

#define HEADER(size, type, value) ((struct perfpin_record){ size, PERFPIN_RECORD_##type, value })

void fake_sample(struct fake_monitor *fake, __u64 time_ns, __u32 pid, const char *comm,
		 const char *name, __u64 offset)
{
	struct perfpin_sample *samples = fake->maps[PERFPIN_MAP_SAMPLES].base;
	union record record = { .cgroup = { .id = 1, .path = "/a" } };
	__u64 cgroup = append(fake, time_ns, &record, HEADER(24, CGROUP, 0));
	__u64 process, frame, callers, count;

	record = (union record){ .process.pid = pid };
	memcpy(record.process.comm, comm, strnlen(comm, PERFPIN_COMM_SIZE));
	process = append(fake, time_ns, &record, HEADER(48, PROCESS, cgroup / 8));

	record = (union record){};
	snprintf(record.file.path, 32, "/nowhere/%s", name);
	snprintf((char *)&record.file.id, sizeof(record.file.id), "%s", name);
	frame = append(fake, time_ns, &record, HEADER(80, FILE, 0)) / 8 %
		(1 << PERFPIN_FRAME_REF_BITS);
	frame = (__u64)PERFPIN_FRAME_FILE << PERFPIN_FRAME_KIND_SHIFT |
		frame << PERFPIN_FRAME_REF_SHIFT | offset;

	record = (union record){ .callers.frames = { frame + 1 } };
	callers = append(fake, time_ns, &record, HEADER(16, CALLERS, 1));

	record = (union record){ .count = { .process = process / 8,
					    .user_end = PERFPIN_END_COMPLETE,
					    .user_callers = callers / 8,
					    .user_leaf = frame,
					    .count = 1,
					    .weight = 10 } };
	count = append(fake, time_ns, &record, HEADER(56, COUNT, time_ns / FAKE_WINDOW_NS));
	samples[fake->health->stored++ % FAKE_SLOTS] =
		(struct perfpin_sample){ time_ns, 10, count, pid, pid };
	fake->health->seen++;
}
