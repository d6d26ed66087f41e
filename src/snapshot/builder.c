// SPDX-License-Identifier: MIT
#include "snapshot/builder.h"

#include "reader/reader.h"
#include "snapshot/runtime_frames.h"

void draft_release(struct draft *draft)
{
	for_each_row(section, draft->sections)
		free(TAKE_PTR(section->data));
	for_each_row(cursor, draft->cursors)
		free(TAKE_PTR(cursor->data));
}

void builder_release(struct snapshot_builder *builder)
{
	for_each_row(dict, builder->known)
		dict_clear(dict, NULL);
	dict_clear(&builder->functions, NULL);
	for (size_t i = 0; i < builder->parts.size / sizeof(void *); i++)
		perfpin_reader_close(((struct perfpin_reader **)builder->parts.data)[i]);
	free(builder->parts.data);
	free(builder->files.data);
}

void column_append(struct snapshot_builder *builder, struct column *column, const void *data,
		   size_t size)
{
	builder->size += size;
	if (!builder->err && builder->size > PERFPIN_MAX_SNAPSHOT_SIZE - MIB)
		builder->err = -EFBIG;
	if (!builder->err && column->size + size > column->capacity) {
		char *grown = realloc(column->data, column->capacity = 2 * (column->size + size));

		column->data = grown ?: column->data;
		builder->err = grown ? 0 : -ENOMEM;
	}
	if (!builder->err && size)
		column->size =
			(char *)mempcpy(column->data + column->size, data, size) - column->data;
}

/* Returns the index of its first element. */
__u32 builder_append(struct snapshot_builder *builder, enum section section, const void *data,
		     size_t size)
{
	__u32 index = builder->draft->sections[section].size / section_element_sizes[section];

	column_append(builder, &builder->draft->sections[section], data, size);
	return index;
}

/* Appends an element unless one that begins with the same key is there. Returns its index. */
static __u32 intern(struct snapshot_builder *builder, enum section section, const void *data,
		    size_t key_size, size_t size)
{
	__u32 *known = dict_get(&builder->known[section], data, key_size, sizeof(*known), NULL);

	if (!known)
		builder->err = -ENOMEM;
	else if (!*known)
		*known = 1 + builder_append(builder, section, data, size);
	return known ? *known - 1 : 0;
}

__u32 builder_intern(struct snapshot_builder *builder, enum section section, const void *data,
		     size_t size)
{
	return intern(builder, section, data, size, size);
}

__u32 builder_intern_string(struct snapshot_builder *builder, const char *text)
{
	return intern(builder, SECTION_STRINGS, text, strlen(text) + 1, strlen(text) + 1);
}

static __u32 intern_file(struct snapshot_builder *builder, const struct perfpin_file *file)
{
	struct snapshot_file stored;

	if (!file || file == builder->last_file)
		return file ? builder->last_file_index : 0;
	stored = (struct snapshot_file){ .id = file->id,
					 .path = builder_intern_string(builder, file->path) };
	builder->last_file = file;
	builder->last_file_index =
		intern(builder, SECTION_FILES, &stored, sizeof(stored), sizeof(stored));
	if (builder->last_file_index == builder->files.size / sizeof(void *))
		column_append(builder, &builder->files, &file, sizeof(void *));
	return builder->last_file_index;
}

static __u32 intern_frame(struct snapshot_builder *builder, const struct snapshot_frame *frame)
{
	return intern(builder, SECTION_FRAMES, frame, sizeof(*frame), sizeof(*frame));
}

static void append_outer_frames(struct snapshot_builder *builder, __u32 at,
				const struct perfpin_stack *stack,
				const struct snapshot_frame *frames)
{
	__u32 words[PERFPIN_MAX_USER_DEPTH];
	struct snapshot_deep_stack deep = { .stack = at, .end = stack->end };

	for (__u32 i = PERFPIN_MAX_DEPTH; i < stack->depth; i++)
		words[deep.count++] = frames[i].kind == PERFPIN_FRAME_OMITTED ?
					      SNAPSHOT_OMITTED_FRAMES :
					      intern_frame(builder, &frames[i]);
	deep.first =
		builder_append(builder, SECTION_OUTER_FRAMES, words, deep.count * sizeof(*words));
	builder_append(builder, SECTION_DEEP_STACKS, &deep, sizeof(deep));
}

static bool is_deep(const struct perfpin_stack *stack)
{
	return stack->depth > PERFPIN_MAX_DEPTH;
}

/* Returns where the stack begins in SECTION_STACKS. */
static __u32 append_stack(struct snapshot_builder *builder, const struct perfpin_stack *stack,
			  const struct snapshot_frame *frames)
{
	__u32 words[1 + PERFPIN_MAX_DEPTH] = { MIN(stack->depth, PERFPIN_MAX_DEPTH) }, at;

	for (__u32 i = 0; i < words[0]; i++)
		words[1 + i] = intern_frame(builder, &frames[i]);
	at = builder_append(builder, SECTION_STACKS, words, (1 + words[0]) * sizeof(*words));
	if (is_deep(stack))
		append_outer_frames(builder, at, stack, frames);
	return at;
}

/* The key is the frames themselves, which saves looking up each frame of a known stack. */
static __u32 intern_stack(struct snapshot_builder *builder, const struct perfpin_stack *stack,
			  struct snapshot_runtime_stack runtime)
{
	struct snapshot_frame key[PERFPIN_MAX_USER_DEPTH + 2];
	size_t length = 0;
	__u32 *known;

	for (const struct perfpin_frame *frame = stack->frames; length < stack->depth; frame++)
		key[length++] =
			(struct snapshot_frame){ .offset = frame->offset,
						 .kind = frame->kind,
						 .file = intern_file(builder, frame->file) };
	/* A deep stack's end is stored with its frames, and so is part of the key. */
	if (is_deep(stack))
		key[length++] = (struct snapshot_frame){ .offset = stack->end };
	/* So are its runtime's frames. */
	if (runtime.end) {
		key[length] = (struct snapshot_frame){};
		memcpy(&key[length++], &runtime, sizeof(runtime));
	}
	known = dict_get(&builder->known[SECTION_STACKS], key, length * sizeof(*key),
			 sizeof(*known), NULL);
	if (!known) {
		builder->err = -ENOMEM;
		return 0;
	}
	if (!*known) {
		*known = 1 + append_stack(builder, stack, key);
		builder_attach_runtime(builder, *known - 1, runtime);
	}
	return *known - 1;
}

static __u32 intern_details(struct snapshot_builder *builder, const struct perfpin_entry *entry)
{
	__u64 words[1 + SNAPSHOT_MAX_DETAILS / sizeof(__u64)];
	size_t size;

	if (!entry->details)
		return 0;
	words[0] = MIN(entry->details_size, SNAPSHOT_MAX_DETAILS);
	size = sizeof(*words) + roundup(words[0], sizeof(*words));
	memset(words + 1, 0, size - sizeof(*words));
	memcpy(words + 1, entry->details, words[0]);
	return 1 + intern(builder, SECTION_DETAILS, words, size, size);
}

/* Returns where the labels begin in SECTION_LABELS. */
static __u32 intern_labels(struct snapshot_builder *builder, const struct perfpin_entry *entry)
{
	struct snapshot_label labels[PERFPIN_MAX_LABELS];

	if (!entry->label_count)
		return 0;
	for (size_t i = 0; i < entry->label_count; i++)
		labels[i] = (struct snapshot_label){
			.key = builder_intern_string(builder, entry->labels[i].key),
			.value = builder_intern_string(builder, entry->labels[i].value),
		};
	return builder_intern(builder, SECTION_LABELS, labels,
			      entry->label_count * sizeof(*labels));
}

/* The labels are stored apart, but are part of the key. */
static __u32 intern_process(struct snapshot_builder *builder, const struct perfpin_entry *entry)
{
	const struct {
		struct snapshot_process process;
		__u32 first_label;
		__u32 label_count;
	} key = {
		.process = { .start_ns = entry->process_start_ns,
			     .pid = entry->pid,
			     .comm = builder_intern_string(builder, entry->comm),
			     .cgroup = builder_intern_string(builder, entry->cgroup),
			     .details = intern_details(builder, entry) },
		.first_label = intern_labels(builder, entry),
		.label_count = entry->label_count,
	};
	const struct column *processes = &builder->draft->sections[SECTION_PROCESSES];
	const size_t before = processes->size;
	const struct snapshot_process_labels labels = {
		.process =
			intern(builder, SECTION_PROCESSES, &key, sizeof(key), sizeof(key.process)),
		.first = key.first_label,
		.count = key.label_count,
	};

	if (labels.count && processes->size != before)
		builder_append(builder, SECTION_PROCESS_LABELS, &labels, sizeof(labels));
	return labels.process;
}

struct snapshot_row builder_row_of(struct snapshot_builder *builder,
				   const struct perfpin_entry *entry)
{
	return (struct snapshot_row){
		.time_ns = entry->time_ns,
		.process = intern_process(builder, entry),
		.kernel_stack =
			intern_stack(builder, &entry->kernel, (struct snapshot_runtime_stack){}),
		.user_stack = intern_stack(builder, &entry->user,
					   builder_intern_runtime(builder, &entry->runtime)),
		.tid = entry->tid,
		.cpu = entry->cpu,
		.event = entry->event,
		.kernel_end = entry->kernel.end,
		.user_end = is_deep(&entry->user) ? PERFPIN_END_TOO_DEEP : entry->user.end,
		.marks = entry->marks,
		.count = entry->count,
		.weight = entry->weight,
		.charged = entry->charged,
		.interval_ns = entry->interval_ns,
	};
}

void builder_append_tallies(struct snapshot_builder *builder, enum section section,
			    const struct perfpin_tally *tallies)
{
	static const struct perfpin_tally none[PERFPIN_MAX_COUNTERS];

	builder_append(builder, section, tallies ?: none,
		       reader_layout(builder->reader)->counters * sizeof(*tallies));
}

static void accumulate(const struct snapshot_builder *builder, __u64 *sum, __u64 amount)
{
	*sum = builder->is_subtracting ? *sum - MIN(*sum, amount) : *sum + amount;
}

void builder_add_to_counts(struct snapshot_builder *builder, const struct snapshot_row *row,
			   const struct perfpin_entry *entry)
{
	const __u32 counters = reader_layout(builder->reader)->counters;
	const struct column *sections = builder->draft->sections;
	struct snapshot_row key = {}, *sum;
	struct perfpin_tally *tallies;
	size_t before = sections[SECTION_COUNTS].size, index;

	memcpy(&key, row, offsetof(struct snapshot_row, marks));
	key.time_ns = rounddown(row->time_ns, reader_window_ns(builder->reader));
	key.tid = 0;
	index = intern(builder, SECTION_COUNTS, &key, offsetof(struct snapshot_row, count),
		       sizeof(key));
	if (sections[SECTION_COUNTS].size != before)
		builder_append_tallies(builder, SECTION_COUNT_TALLIES, NULL);
	if (builder->err)
		return;
	sum = (struct snapshot_row *)sections[SECTION_COUNTS].data + index;
	tallies = (struct perfpin_tally *)sections[SECTION_COUNT_TALLIES].data;
	accumulate(builder, &sum->count, row->count);
	accumulate(builder, &sum->weight, row->weight);
	accumulate(builder, &sum->charged, row->charged);
	for (__u32 i = 0; row->charged && i < counters; i++) {
		accumulate(builder, &tallies[index * counters + i].sum, entry->counters[i].sum);
		accumulate(builder, &tallies[index * counters + i].ns, entry->counters[i].ns);
	}
}

void builder_drop_empty_counts(struct snapshot_builder *builder)
{
	struct column *counts = &builder->draft->sections[SECTION_COUNTS], *tallies = counts + 1;
	const size_t size = reader_layout(builder->reader)->counters * sizeof(struct perfpin_tally);
	struct snapshot_row *rows = (struct snapshot_row *)counts->data;
	size_t kept = 0;

	for (size_t i = 0; !builder->err && i < counts->size / sizeof(*rows); i++) {
		if (!rows[i].count)
			continue;
		if (size)
			memmove(tallies->data + kept * size, tallies->data + i * size, size);
		builder->draft->samples += rows[i].count;
		rows[kept++] = rows[i];
	}
	counts->size = kept * sizeof(*rows);
	tallies->size = kept * size;
}

static struct snapshot_frame *stored_frame(const struct snapshot_builder *builder, __u32 index)
{
	return (struct snapshot_frame *)builder->draft->sections[SECTION_FRAMES].data + index;
}

static struct perfpin_frame frame_of(const struct snapshot_builder *builder,
				     const struct snapshot_frame *stored)
{
	const struct perfpin_file **files = (const struct perfpin_file **)builder->files.data;

	return (struct perfpin_frame){
		.file = stored->kind <= PERFPIN_FRAME_ANON ? files[stored->file] : NULL,
		.offset = stored->offset + stored->was_interrupted,
		.kind = stored->kind,
	};
}

static const char *symbol_of(const struct snapshot_builder *builder,
			     const struct snapshot_frame *stored)
{
	const struct perfpin_frame frame = frame_of(builder, stored);

	return names_find(builder->options->names, &frame);
}

/* Stores the frame's symbol, or if it has none, the bounds of its function. */
static void name_frame(struct snapshot_builder *builder, struct snapshot_frame *stored)
{
	const struct perfpin_frame frame = frame_of(builder, stored);
	const struct code_range *function;
	struct snapshot_unnamed unnamed;

	stored->symbol = builder_intern_string(builder, symbol_of(builder, stored) ?: "");
	function = stored->symbol ? NULL : names_find_unnamed(builder->options->names, &frame);
	if (!function)
		return;
	unnamed = (struct snapshot_unnamed){ .start = function->start,
					     .size = function->end - function->start,
					     .file = stored->file };
	intern(builder, SECTION_UNNAMED, &unnamed, sizeof(unnamed), sizeof(unnamed));
}

/* This comes last because it is slow, and the rings are being overwritten meanwhile. */
void builder_name_frames(struct snapshot_builder *builder)
{
	struct column *sections = builder->draft->sections;
	__u32 *words = (__u32 *)sections[SECTION_STACKS].data;

	for (size_t at = 0; !builder->err && at < sections[SECTION_STACKS].size / sizeof(*words);
	     at += 1 + words[at]) {
		const char *symbol = NULL;

		for (__u32 *word = &words[at + 1]; !builder->err && word <= &words[at + words[at]];
		     word++) {
			struct snapshot_frame frame = *stored_frame(builder, *word);

			frame.was_interrupted =
				frame.kind == PERFPIN_FRAME_KERNEL && is_exception_entry(symbol);
			if (frame.was_interrupted)
				*word = intern_frame(builder, &frame);
			symbol = frame.kind == PERFPIN_FRAME_KERNEL ? symbol_of(builder, &frame) :
								      NULL;
		}
	}
	for (__u32 i = 0;
	     !builder->err && i < sections[SECTION_FRAMES].size / sizeof(struct snapshot_frame);
	     i++)
		name_frame(builder, stored_frame(builder, i));
}

void builder_add_images(struct snapshot_builder *builder)
{
	const struct perfpin_file **files = (const struct perfpin_file **)builder->files.data;

	for (size_t i = 0; i < builder->files.size / sizeof(void *); i++) {
		const struct image image = names_image(builder->options->names, files[i]);

		builder_append(builder, SECTION_IMAGES, &image, sizeof(image));
	}
}
