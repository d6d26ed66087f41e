// SPDX-License-Identifier: MIT
/*
 * made_up_banks SNAPSHOT SAMPLES CPUS DIRECTORY: pins the maps of a monitor of a host that has that
 * many CPUs. They hold the snapshot's samples over and over, each on a random CPU. Apart from their
 * CPUs, the samples and their times do not depend on CPUS.
 */
#include <err.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "reader/refs.h"
#include "tests/random.h"

/* As many as 8 busy CPUs take in a window, at the defaults. */
#define SAMPLES_PER_WINDOW (8 * 49 * 10)

struct bank {
	struct perfpin_health health;
	struct perfpin_block *blocks;
	struct perfpin_sample *samples;
	struct dict records; /* as first written -> its position */
};

static struct perfpin_meta meta;
static struct bank *banks;
static __u64 stored, wanted, now_ns, seed = 1;

static void *checked(void *memory)
{
	if (!memory)
		errx(1, "out of memory");
	return memory;
}

static void grow(void *array, size_t count, size_t size)
{
	if (grow_array(array, count, size))
		errx(1, "out of memory");
}

static void open_block(struct bank *bank)
{
	const size_t count = howmany(bank->health.profile_head, PERFPIN_BLOCK_SIZE);

	grow(&bank->blocks, count, sizeof(*bank->blocks));
	memset(&bank->blocks[count], 0, sizeof(*bank->blocks));
	bank->blocks[count].header = (struct perfpin_block_header){
		.position = count * PERFPIN_BLOCK_SIZE,
		.time_ns = now_ns,
		.stored = bank->health.stored,
	};
	bank->health.profile_head = count * PERFPIN_BLOCK_SIZE + sizeof(bank->blocks->header);
	meta.layout.profile_blocks = MAX(meta.layout.profile_blocks, count + 1);
}

/* Returns the ref of the record, which is written unless the bank has it. */
static __u64 intern(struct bank *bank, union record *record, __u16 type, size_t size)
{
	__u64 *position;

	record->header.type = type;
	record->header.size = size = roundup(size, 8);
	position = checked(dict_get(&bank->records, record, size, sizeof(*position), NULL));
	if (!*position) {
		if (-bank->health.profile_head % PERFPIN_BLOCK_SIZE < size)
			open_block(bank);
		*position = bank->health.profile_head;
		memcpy((char *)bank->blocks + *position, record, size);
		bank->health.profile_head += size;
	}
	return *position / 8;
}

static __u64 encode_frame(struct bank *bank, const struct perfpin_frame *frame)
{
	const __u64 word = (__u64)frame->kind << PERFPIN_FRAME_KIND_SHIFT | frame->offset;
	union record record = {};
	size_t size = offsetof(struct perfpin_file_record, path) + 1;

	if (frame->kind != PERFPIN_FRAME_FILE)
		return word;
	record.file.id = frame->file->id;
	size += snprintf(record.file.path, sizeof(record.file.path), "%s", frame->file->path);
	return word |
	       (intern(bank, &record, PERFPIN_RECORD_FILE, size) & LOW_BITS(PERFPIN_FRAME_REF_BITS))
		       << PERFPIN_FRAME_REF_SHIFT;
}

static __u32 intern_callers(struct bank *bank, const struct perfpin_stack *stack)
{
	union record record = { .header.value = stack->depth - 1 };

	if (stack->depth < 2)
		return 0;
	for (__u32 i = 1; i < stack->depth; i++)
		record.callers.frames[i - 1] = encode_frame(bank, &stack->frames[i]);
	return intern(bank, &record, PERFPIN_RECORD_CALLERS, stack->depth * sizeof(__u64));
}

static __u32 intern_process(struct bank *bank, const struct perfpin_entry *entry)
{
	union record cgroup = {}, process = {};
	size_t size = offsetof(struct perfpin_cgroup_record, path) + 1;

	size += snprintf(cgroup.cgroup.path, sizeof(cgroup.cgroup.path), "%s", entry->cgroup);
	process.header.value = intern(bank, &cgroup, PERFPIN_RECORD_CGROUP, size);
	process.process.pid = entry->pid;
	process.process.start_ns = entry->process_start_ns;
	memcpy(process.process.comm, entry->comm, strlen(entry->comm));
	return intern(bank, &process, PERFPIN_RECORD_PROCESS, sizeof(process.process));
}

static int store(const struct perfpin_entry *entry, void *context)
{
	struct bank *bank = &banks[next_random(&seed) % meta.layout.banks];
	struct perfpin_count_record *count;
	union record record = {};
	__u64 position;

	if (entry->lost || stored == wanted)
		return 0;
	now_ns += meta.config.window_ns / SAMPLES_PER_WINDOW;
	record.header.value = now_ns / meta.config.window_ns;
	record.count.process = intern_process(bank, entry);
	record.count.kernel_end = entry->kernel.end;
	record.count.user_end = entry->user.end;
	record.count.kernel_callers = intern_callers(bank, &entry->kernel);
	record.count.user_callers = intern_callers(bank, &entry->user);
	if (entry->kernel.depth)
		record.count.kernel_leaf = encode_frame(bank, entry->kernel.frames);
	if (entry->user.depth)
		record.count.user_leaf = encode_frame(bank, entry->user.frames);
	position = 8 * intern(bank, &record, PERFPIN_RECORD_COUNT, sizeof(record.count));
	count = (void *)((char *)bank->blocks + position);
	count->count++;
	count->weight += entry->weight;

	grow(&bank->samples, bank->health.stored, sizeof(*bank->samples));
	bank->samples[bank->health.stored++] =
		(struct perfpin_sample){ now_ns, entry->weight, position, entry->pid, entry->tid };
	bank->health.seen++;
	meta.layout.sample_slots = MAX(meta.layout.sample_slots, bank->health.stored + 1);
	stored++;
	return 0;
}

static void *pin_map(const char *directory, enum perfpin_map map)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	const struct array_shape shape = shared_map_shape(&meta.layout, map);
	AUTO(close_fd)
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "made_up", sizeof(__u32), shape.value_size,
				shape.entries, &opts);
	struct mapped_array array;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, shared_map_names[map]);
	if (fd < 0 || bpf_obj_pin(fd, path) || array_map(fd, PROT_READ | PROT_WRITE, &array))
		err(1, "%s", path);
	return array.base;
}

static void pin_maps(const char *directory)
{
	struct perfpin_health *health;
	struct perfpin_sample *samples;
	struct perfpin_block *blocks;
	void *maps[SHARED_MAPS];

	if (mkdir(directory, 0700))
		err(1, "%s", directory);
	for (int map = 0; map < SHARED_MAPS; map++)
		maps[map] = pin_map(directory, map);
	memcpy(maps[PERFPIN_MAP_META], &meta, sizeof(meta));
	health = maps[PERFPIN_MAP_HEALTH];
	blocks = maps[PERFPIN_MAP_PROFILE];
	samples = maps[PERFPIN_MAP_SAMPLES];
	for (size_t i = 0; i < meta.layout.banks; i++) {
		health[i] = banks[i].health;
		health[i].cpu = i;
		if (!health[i].stored)
			continue;
		memcpy(&blocks[i * meta.layout.profile_blocks], banks[i].blocks,
		       health[i].profile_head);
		memcpy(&samples[i * meta.layout.sample_slots], banks[i].samples,
		       health[i].stored * sizeof(*samples));
	}
}

int main(int argc, char **argv)
{
	struct perfpin_reader_opts opts = { .size = sizeof(opts), .snapshot = argv[1] };
	struct perfpin_reader *reader;

	if (argc != 5)
		errx(2, "give SNAPSHOT SAMPLES CPUS DIRECTORY");
	if (perfpin_reader_open(&opts, &reader))
		errx(1, "cannot read %s", argv[1]);
	wanted = strtoull(argv[2], NULL, 10);
	meta = *perfpin_reader_meta(reader);
	meta.layout = (struct perfpin_layout){ .banks = strtoul(argv[3], NULL, 10), .events = 1 };
	if (!meta_is_sane(&meta))
		errx(2, "give 1 to %d CPUs", PERFPIN_MAX_CPUS);
	/* The windows are short, so that even a host that has just booted has lived through them. */
	meta.started_ns = now_ns = meta.config.window_ns = 100 * NSEC_PER_MSEC;
	banks = checked(calloc(meta.layout.banks, sizeof(*banks)));
	while (stored < wanted) {
		AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;

		if (perfpin_cursor_open(reader, 0, &cursor) ||
		    perfpin_cursor_read(cursor, store, NULL) || !stored)
			errx(1, "cannot read any sample of %s", argv[1]);
	}
	pin_maps(argv[4]);
	return 0;
}
