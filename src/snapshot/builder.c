// SPDX-License-Identifier: MIT
#include "snapshot/builder.h"

#include "reader/reader.h"

void draft_release(struct draft *draft)
{
	for_each_row(section, draft->sections)
		free(TAKE_PTR(section->data));
}

void taker_release(struct taker *taker)
{
	for_each_row(dict, taker->known)
		dict_clear(dict, NULL);
	for (size_t i = 0; i < taker->parts.size / sizeof(void *); i++)
		perfpin_reader_close(((struct perfpin_reader **)taker->parts.data)[i]);
	free(taker->parts.data);
	free(taker->files.data);
}

void column_append(struct taker *taker, struct column *column, const void *data, size_t size)
{
	if ((taker->size += size) > PERFPIN_MAX_SNAPSHOT_SIZE - MIB)
		taker->err = taker->err ?: -EFBIG;
	if (!taker->err && column->size + size > column->capacity) {
		char *grown = realloc(column->data, column->capacity = 2 * (column->size + size));

		column->data = grown ?: column->data;
		taker->err = grown ? 0 : -ENOMEM;
	}
	if (!taker->err && size)
		column->size =
			(char *)mempcpy(column->data + column->size, data, size) - column->data;
}

/* Returns the index of its first element. */
__u32 taker_append(struct taker *taker, enum section section, const void *data, size_t size)
{
	__u32 index = taker->draft->sections[section].size / section_element_sizes[section];

	column_append(taker, &taker->draft->sections[section], data, size);
	return index;
}

/* The same, unless what begins with the same key is there already. */
static __u32 intern(struct taker *taker, enum section section, const void *data, size_t key_size,
		    size_t size)
{
	__u32 *place = dict_get(&taker->known[section], data, key_size, sizeof(*place), NULL);

	if (!place)
		taker->err = -ENOMEM;
	else if (!*place)
		*place = 1 + taker_append(taker, section, data, size);
	return place ? *place - 1 : 0;
}

__u32 taker_intern_string(struct taker *taker, const char *text)
{
	return intern(taker, SECTION_STRINGS, text, strlen(text) + 1, strlen(text) + 1);
}

static __u32 intern_file(struct taker *taker, const struct perfpin_file *file)
{
	struct snapshot_file stored;

	if (!file || file == taker->last_file)
		return file ? taker->last_file_index : 0;
	stored = (struct snapshot_file){ file->id, taker_intern_string(taker, file->path) };
	taker->last_file = file;
	taker->last_file_index =
		intern(taker, SECTION_FILES, &stored, sizeof(stored), sizeof(stored));
	if (taker->last_file_index == taker->files.size / sizeof(void *))
		column_append(taker, &taker->files, &file, sizeof(void *));
	return taker->last_file_index;
}

static __u32 intern_frame(struct taker *taker, const struct snapshot_frame *frame)
{
	return intern(taker, SECTION_FRAMES, frame, sizeof(*frame), sizeof(*frame));
}

static __u32 intern_stack(struct taker *taker, const struct perfpin_stack *stack)
{
	__u32 words[1 + PERFPIN_MAX_DEPTH] = { stack->depth }, *place;
	struct snapshot_frame frames[PERFPIN_MAX_DEPTH];

	/* By its frames as they are, which saves looking up each. */
	for (__u32 i = 0; i < stack->depth; i++)
		frames[i] = (struct snapshot_frame){ stack->frames[i].offset, stack->frames[i].kind,
						     intern_file(taker, stack->frames[i].file) };
	place = dict_get(&taker->known[SECTION_STACKS], frames, stack->depth * sizeof(*frames),
			 sizeof(*place), NULL);
	if (!place) {
		taker->err = -ENOMEM;
		return 0;
	}
	if (!*place) {
		for (__u32 i = 0; i < stack->depth; i++)
			words[1 + i] = intern_frame(taker, &frames[i]);
		*place = 1 + taker_append(taker, SECTION_STACKS, words,
					  (1 + stack->depth) * sizeof(*words));
	}
	return *place - 1;
}

struct snapshot_row taker_row_of(struct taker *taker, const struct perfpin_entry *entry)
{
	const struct snapshot_process process = { entry->process_start_ns, entry->pid,
						  taker_intern_string(taker, entry->comm),
						  taker_intern_string(taker, entry->cgroup) };

	return (struct snapshot_row){
		entry->time_ns,
		intern(taker, SECTION_PROCESSES, &process, sizeof(process), sizeof(process)),
		intern_stack(taker, &entry->kernel),
		intern_stack(taker, &entry->user),
		entry->tid,
		entry->cpu,
		entry->event,
		entry->kernel.end,
		entry->user.end,
		entry->marks,
		entry->count,
		entry->weight,
		entry->charged,
		entry->interval_ns,
	};
}

void taker_append_tallies(struct taker *taker, enum section section,
			  const struct perfpin_tally *tallies)
{
	static const struct perfpin_tally none[PERFPIN_MAX_COUNTERS];

	taker_append(taker, section, tallies ?: none,
		     reader_layout(taker->reader)->counters * sizeof(*tallies));
}

static void accumulate(const struct taker *taker, __u64 *sum, __u64 amount)
{
	*sum = taker->is_subtracting ? *sum - MIN(*sum, amount) : *sum + amount;
}

void taker_add_to_counts(struct taker *taker, const struct snapshot_row *row,
			 const struct perfpin_entry *entry)
{
	const __u32 counters = reader_layout(taker->reader)->counters;
	const struct column *sections = taker->draft->sections;
	struct snapshot_row key = {}, *sum;
	struct perfpin_tally *tallies;
	size_t before = sections[SECTION_COUNTS].size, index;

	memcpy(&key, row, offsetof(struct snapshot_row, marks));
	key.time_ns = rounddown(row->time_ns, reader_window_ns(taker->reader));
	key.tid = 0;
	index = intern(taker, SECTION_COUNTS, &key, offsetof(struct snapshot_row, count),
		       sizeof(key));
	if (sections[SECTION_COUNTS].size != before)
		taker_append_tallies(taker, SECTION_COUNT_TALLIES, NULL);
	if (taker->err)
		return;
	sum = (struct snapshot_row *)sections[SECTION_COUNTS].data + index;
	tallies = (struct perfpin_tally *)sections[SECTION_COUNT_TALLIES].data;
	accumulate(taker, &sum->count, row->count);
	accumulate(taker, &sum->weight, row->weight);
	accumulate(taker, &sum->charged, row->charged);
	for (__u32 i = 0; row->charged && i < counters; i++) {
		accumulate(taker, &tallies[index * counters + i].sum, entry->counters[i].sum);
		accumulate(taker, &tallies[index * counters + i].ns, entry->counters[i].ns);
	}
}

void taker_drop_empty_counts(struct taker *taker)
{
	struct column *counts = &taker->draft->sections[SECTION_COUNTS], *tallies = counts + 1;
	const size_t size = reader_layout(taker->reader)->counters * sizeof(struct perfpin_tally);
	struct snapshot_row *rows = (struct snapshot_row *)counts->data;
	size_t kept = 0;

	for (size_t i = 0; !taker->err && i < counts->size / sizeof(*rows); i++) {
		if (!rows[i].count)
			continue;
		if (size)
			memmove(tallies->data + kept * size, tallies->data + i * size, size);
		taker->draft->samples += rows[i].count;
		rows[kept++] = rows[i];
	}
	counts->size = kept * sizeof(*rows);
	tallies->size = kept * size;
}

static struct snapshot_frame *stored_frame(const struct taker *taker, __u32 index)
{
	return (struct snapshot_frame *)taker->draft->sections[SECTION_FRAMES].data + index;
}

static const char *symbol_of(const struct taker *taker, const struct snapshot_frame *stored)
{
	const struct perfpin_file **files = (const struct perfpin_file **)taker->files.data;

	return names_find(taker->order->names,
			  &(struct perfpin_frame){
				  stored->kind <= PERFPIN_FRAME_ANON ? files[stored->file] : NULL,
				  stored->offset + stored->was_interrupted, stored->kind });
}

/* Last, because it is slow, and the rings do not wait. */
void taker_name_frames(struct taker *taker)
{
	struct column *sections = taker->draft->sections;
	__u32 *words = (__u32 *)sections[SECTION_STACKS].data;

	for (size_t at = 0; !taker->err && at < sections[SECTION_STACKS].size / sizeof(*words);
	     at += 1 + words[at]) {
		const char *symbol = NULL;

		for (__u32 *word = &words[at + 1]; !taker->err && word <= &words[at + words[at]];
		     word++) {
			struct snapshot_frame frame = *stored_frame(taker, *word);

			frame.was_interrupted =
				frame.kind == PERFPIN_FRAME_KERNEL && is_exception_entry(symbol);
			if (frame.was_interrupted)
				*word = intern_frame(taker, &frame);
			symbol = frame.kind == PERFPIN_FRAME_KERNEL ? symbol_of(taker, &frame) :
								      NULL;
		}
	}
	for (__u32 i = 0;
	     !taker->err && i < sections[SECTION_FRAMES].size / sizeof(struct snapshot_frame); i++)
		stored_frame(taker, i)->symbol =
			taker_intern_string(taker, symbol_of(taker, stored_frame(taker, i)) ?: "");
}

void taker_add_images(struct taker *taker)
{
	const struct perfpin_file **files = (const struct perfpin_file **)taker->files.data;

	for (size_t i = 0; i < taker->files.size / sizeof(void *); i++) {
		const struct image image = names_image(taker->order->names, files[i]);

		taker_append(taker, SECTION_IMAGES, &image, sizeof(image));
	}
}
