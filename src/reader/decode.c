// SPDX-License-Identifier: MIT
/* Decoding a count record into an entry, by following its refs. */
#include "reader/refs.h"

struct stored_file {
	struct perfpin_file file;
	char path[];
};

/* Reads a record that has a path, and makes sure that the path ends within it. */
static int read_named(struct ring_position at, enum perfpin_record_type type, size_t path_offset,
		      union record *ret)
{
	int err = read_typed(at, type, path_offset + 1, ret);

	if (!err)
		((char *)ret)[ret->header.size - 1] = '\0';
	return err;
}

/* Returns NULL when out of memory. */
static struct perfpin_file *intern_file(struct perfpin_reader *reader,
					const struct perfpin_file_record *record)
{
	size_t path_size = strlen(record->path) + 1;
	bool created;
	struct stored_file *stored =
		dict_get(&reader->files, &record->id, sizeof(record->id) + path_size,
			 sizeof(*stored) + path_size, &created);

	if (stored && created)
		stored->file = (struct perfpin_file){
			.id = record->id, .path = memcpy(stored->path, record->path, path_size)
		};
	return stored ? &stored->file : NULL;
}

/* Returns false if the record has no valid struct perfpin_elf_info after its path. */
static bool decode_elf_info(const struct perfpin_file_record *record, struct image *ret)
{
	const size_t offset =
		roundup(offsetof(struct perfpin_file_record, path) + strlen(record->path) + 1, 8);
	struct perfpin_elf_info info;

	if (offset + sizeof(info) > record->header.size)
		return false;
	memcpy(&info, (const char *)record + offset, sizeof(info));
	if (!info.build_id_size || info.build_id_size > sizeof(info.build_id))
		return false;
	*ret = (struct image){};
	for (size_t i = 0; i < info.build_id_size; i++)
		sprintf(&ret->build_id[2 * i], "%02x", info.build_id[i]);
	for (size_t i = 0; i < MIN(info.segments, ARRAY_SIZE(info.code)); i++)
		ret->code[i] = (struct segment){ .address = info.code[i].address,
						 .offset = info.code[i].offset,
						 .size = info.code[i].size };
	return true;
}

/* Only some of a file's records may have its build id, and the first that does gives it. */
static int add_build_id(struct perfpin_reader *reader, struct perfpin_file *file,
			const struct perfpin_file_record *record)
{
	struct image image, *stored;

	if (file->build_id || !decode_elf_info(record, &image))
		return 0;
	stored = dict_get(&reader->images, &record->id, sizeof(record->id), sizeof(image), NULL);
	if (!stored)
		return -ENOMEM;
	*stored = image;
	file->build_id = stored->build_id;
	return 0;
}

void perfpin_reader_forget_files(struct perfpin_reader *reader)
{
	if (reader->files.count)
		memset(reader->known_files, 0, sizeof(reader->known_files));
	if (reader->functions.count)
		memset(reader->known_functions, 0, sizeof(reader->known_functions));
	dict_clear(&reader->files, NULL);
	dict_clear(&reader->images, NULL);
	dict_clear(&reader->functions, NULL);
	reader->anon = NULL;
	reader->files_epoch = 0;
	for_each_extra_store(store)
		if (reader->stores[store])
			perfpin_reader_forget_files(reader->stores[store]);
}

/* Gives the file that stands for the JIT code of the process in reader->entry. */
static int decode_anon(struct perfpin_reader *reader, const struct perfpin_file **ret)
{
	const struct perfpin_file_id id = { .inode = reader->entry.pid,
					    .mtime_ns = (__s64)reader->entry.process_start_ns,
					    .device = PERFPIN_ANON_DEVICE };

	if (!reader->anon || memcmp(&reader->anon->id, &id, sizeof(id)) != 0)
		reader->anon =
			intern_file(reader,
				    &(struct perfpin_file_record){ .id = id, .path = "[anon]" });
	*ret = reader->anon;
	return *ret ? 0 : -ENOMEM;
}

static int decode_file(struct ring_position at, const struct perfpin_file **ret)
{
	struct perfpin_reader *reader = at.reader;
	struct known_file *known =
		&reader->known_files[(at.position / 8 + at.bank) % ARRAY_SIZE(reader->known_files)];
	struct perfpin_file *file;
	union record record;
	int err;

	if (known->file && known->position == at.position && known->bank == at.bank) {
		*ret = known->file;
		return 0;
	}
	err = read_named(at, PERFPIN_RECORD_FILE, offsetof(struct perfpin_file_record, path),
			 &record);
	if (err)
		return err;
	file = intern_file(reader, &record.file);
	if (!file || add_build_id(reader, file, &record.file))
		return -ENOMEM;
	*known = (struct known_file){ .position = at.position, .bank = at.bank, .file = file };
	*ret = file;
	return 0;
}

static int decode_frame(struct ring_position holder, __u64 word, struct perfpin_frame *frame)
{
	__u64 kind = word >> PERFPIN_FRAME_KIND_SHIFT;

	if (kind == PERFPIN_FRAME_OMITTED && holder.reader->gives_deep_stacks) {
		*frame = (struct perfpin_frame){ .kind = PERFPIN_FRAME_OMITTED };
		return 0;
	}
	if (kind < PERFPIN_FRAME_FILE || kind >= PERFPIN_FRAME_UNRESOLVED) {
		*frame = (struct perfpin_frame){ .kind = PERFPIN_FRAME_UNRESOLVED };
		return 0;
	}
	*frame = (struct perfpin_frame){ .kind = kind };
	if (kind != PERFPIN_FRAME_FILE) {
		frame->offset = word & LOW_BITS(PERFPIN_FRAME_KIND_SHIFT);
		return kind == PERFPIN_FRAME_ANON ? decode_anon(holder.reader, &frame->file) : 0;
	}
	frame->offset = word & LOW_BITS(PERFPIN_FRAME_REF_SHIFT);
	return decode_file(follow(holder, word >> PERFPIN_FRAME_REF_SHIFT, PERFPIN_FRAME_REF_BITS),
			   &frame->file);
}

/* A stack that is being decoded into one of the reader's arrays. */
struct stack_buffer {
	struct perfpin_stack *stack;
	struct perfpin_frame *frames;
	__u32 capacity;
};

/* Appends the frames of one record. *link is zeroed if the record has none. */
static int decode_callers(struct ring_position at, enum perfpin_record_type type,
			  struct stack_buffer buffer, struct perfpin_callers_link *link)
{
	union record record;
	__u32 callers, words;
	int err = read_typed(at, type, sizeof(record.header), &record);

	if (err)
		return err;
	callers = record.header.value;
	words = record.header.size / 8U - 1;
	if (!callers || callers > words || callers > buffer.capacity - buffer.stack->depth)
		return -ESTALE;
	*link = (struct perfpin_callers_link){};
	if (callers < words)
		memcpy(link, &record.callers.frames[callers], sizeof(*link));
	for (__u32 i = 0; i < callers && !err; i++)
		err = decode_frame(at, record.callers.frames[i],
				   &buffer.frames[buffer.stack->depth++]);
	return err;
}

/* Follows links only if the buffer has room for more than one record's frames. */
static int decode_stack(struct ring_position count, __u64 leaf, __u32 callers_ref,
			struct stack_buffer buffer)
{
	struct ring_position at = follow(count, callers_ref, REF_BITS);
	struct perfpin_callers_link link;
	int err;

	buffer.stack->frames = buffer.frames;
	buffer.stack->depth = leaf != 0;
	err = leaf ? decode_frame(count, leaf, &buffer.frames[0]) : 0;
	if (err || !leaf || !callers_ref)
		return err;

	err = decode_callers(at, PERFPIN_RECORD_CALLERS, buffer, &link);
	if (err || !link.end || buffer.capacity <= PERFPIN_MAX_DEPTH)
		return err;
	buffer.stack->end = (__u8)link.end;
	while (!err && link.outer_callers) {
		at = follow(at, link.outer_callers, REF_BITS);
		err = decode_callers(at, PERFPIN_RECORD_OUTER_CALLERS, buffer, &link);
	}
	return err;
}

static int decode_labels(struct ring_position at)
{
	union record record;
	int count, err = read_typed(at, PERFPIN_RECORD_LABELS,
				    offsetof(struct perfpin_labels_record, text), &record);

	if (err)
		return err;
	count = labels_decode(&record.labels, &at.reader->labels);
	if (count < 0)
		return count;
	at.reader->entry.labels = at.reader->labels.of;
	at.reader->entry.label_count = count;
	return 0;
}

static int decode_process(struct ring_position at)
{
	struct perfpin_reader *reader = at.reader;
	union record record;
	int err = read_typed(at, PERFPIN_RECORD_PROCESS, sizeof(record.process), &record);

	if (!err && record.process.reserved)
		err = decode_labels(follow(at, record.process.reserved, REF_BITS));
	if (err)
		return err;
	if (record.process.executable)
		decode_file(follow(at, record.process.executable, REF_BITS),
			    &reader->entry.executable);
	reader->entry.pid = record.process.pid;
	reader->entry.process_start_ns = record.process.start_ns;
	reader->entry.comm = memcpy(reader->comm, record.process.comm, PERFPIN_COMM_SIZE);
	reader->entry.cgroup = reader->cgroup.cgroup.path;
	return read_named(follow(at, record.header.value, REF_BITS), PERFPIN_RECORD_CGROUP,
			  offsetof(struct perfpin_cgroup_record, path), &reader->cgroup);
}

int decode_count(struct perfpin_reader *reader, __u32 bank, __u64 position,
		 const union record *record)
{
	const struct perfpin_count_record *count = &record->count;
	__u32 counters = reader->layout.counters;
	size_t size = counters ? offsetof(union record, tallies.tallies) +
					 counters * sizeof(struct perfpin_tally) :
				 sizeof(*count);
	struct ring_position at = { .reader = reader, .bank = bank, .position = position };
	struct perfpin_entry *entry = &reader->entry;
	int err;

	size += runtime_link_size(record);
	if (count->header.type != PERFPIN_RECORD_COUNT || count->header.size < size ||
	    count->event >= reader->layout.events)
		return -ESTALE;
	*entry = (struct perfpin_entry){
		.time_ns = count->header.value * reader->window_ns,
		.count = count->count,
		.weight = count->weight,
		.cpu = reader->cpus[bank],
		.event = count->event,
		.kernel.end = count->kernel_end,
		.user.end = count->user_end,
		.counters = memcpy(reader->tallies, record->tallies.tallies,
				   counters * sizeof(struct perfpin_tally)),
		.charged = counters ? record->tallies.charged : 0,
	};
	if (reader->store && count->header.size > size) {
		entry->details_size = count->header.size - size;
		entry->details = memcpy(&reader->details, count + 1, entry->details_size);
	}
	err = decode_process(follow(at, count->process, REF_BITS));
	if (err)
		return err;
	err = decode_stack(at, count->kernel_leaf, count->kernel_callers,
			   (struct stack_buffer){ .stack = &entry->kernel,
						  .frames = reader->kernel_frames,
						  .capacity = PERFPIN_MAX_DEPTH });
	if (err)
		return err;
	err = decode_stack(at, count->user_leaf, count->user_callers,
			   (struct stack_buffer){ .stack = &entry->user,
						  .frames = reader->user_frames,
						  .capacity = reader->gives_deep_stacks ?
								      PERFPIN_MAX_USER_DEPTH :
								      PERFPIN_MAX_DEPTH });
	if (err)
		return err;
	return decode_runtime_stack(at, record);
}

int decode_deltas(struct perfpin_reader *reader, __u32 bank, __u64 position)
{
	struct perfpin_entry *entry = &reader->entry;
	struct perfpin_deltas stored;

	if (!reader->layout.counters)
		return 0;
	if (ring_read_deltas(reader, bank, position, &stored))
		return -ESTALE;
	entry->interval_ns = stored.interval >> PERFPIN_MARK_BITS;
	entry->marks = stored.interval & LOW_BITS(PERFPIN_MARK_BITS);
	entry->charged = !entry->marks;
	for (__u32 i = 0; i < reader->layout.counters; i++) {
		reader->tallies[i] = (struct perfpin_tally){};
		if (stored.deltas[i] < PERFPIN_NOT_MEASURED)
			reader->tallies[i] =
				(struct perfpin_tally){ stored.deltas[i], entry->interval_ns };
	}
	return 0;
}
