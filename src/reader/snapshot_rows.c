// SPDX-License-Identifier: MIT
/* Decoding a snapshot's rows into entries. */
#include "reader/private.h"

static struct perfpin_frame decode_frame(const struct snapshot *snapshot, __u32 index)
{
	const struct snapshot_frame *frame;

	if (index >= COUNT_OF(snapshot, FRAMES))
		return (struct perfpin_frame){ .kind = PERFPIN_FRAME_UNRESOLVED };
	frame = &SECTION(snapshot, FRAMES, struct snapshot_frame)[index];
	return (struct perfpin_frame){
		.file = frame->kind <= PERFPIN_FRAME_ANON ? &snapshot->files[frame->file] : NULL,
		.offset = frame->offset,
		.kind = frame->kind,
		.symbol = frame->symbol ? SECTION(snapshot, STRINGS, char) + frame->symbol : NULL,
	};
}

static struct perfpin_stack decode_stack(const struct snapshot *snapshot, __u32 at, __u8 end,
					 struct perfpin_frame *frames, __u32 *indices)
{
	const __u32 *words = SECTION(snapshot, STACKS, __u32) + at;

	memcpy(indices, words + 1, words[0] * sizeof(*words));
	for (__u32 i = 0; i < words[0]; i++)
		frames[i] = decode_frame(snapshot, words[1 + i]);
	return (struct perfpin_stack){ .frames = frames, .depth = words[0], .end = end };
}

static int compare_deep_stacks(const void *left, const void *right)
{
	const struct snapshot_deep_stack *a = left, *b = right;

	return COMPARE(a->stack, b->stack);
}

/* Appends the outer frames of the user stack in reader->entry, if the snapshot has them. */
static void decode_outer_frames(struct perfpin_reader *reader, __u32 stack)
{
	const struct snapshot *snapshot = reader->snapshot;
	const struct snapshot_deep_stack key = { .stack = stack }, *deep;
	struct perfpin_stack *user = &reader->entry.user;

	if (!COUNT_OF(snapshot, DEEP_STACKS))
		return;
	deep = bsearch(&key, SECTION(snapshot, DEEP_STACKS, void), COUNT_OF(snapshot, DEEP_STACKS),
		       sizeof(key), compare_deep_stacks);
	if (!deep)
		return;
	user->end = (__u8)deep->end;
	for (__u32 i = deep->first; i < deep->first + deep->count; i++) {
		const __u32 index = SECTION(snapshot, OUTER_FRAMES, __u32)[i];
		struct perfpin_frame *frame = &reader->user_frames[user->depth];

		reader->frame_indices.user[user->depth++] = index;
		*frame = decode_frame(snapshot, index);
		if (index == SNAPSHOT_OMITTED_FRAMES)
			frame->kind = PERFPIN_FRAME_OMITTED;
	}
}

static const struct perfpin_entry *decode_row(struct perfpin_reader *reader, enum section section,
					      __u64 index)
{
	const struct snapshot *snapshot = reader->snapshot;
	const struct snapshot_row *row =
		(struct snapshot_row *)snapshot->sections[section].base + index;
	const struct perfpin_tally *tallies = snapshot->sections[section + 1].base;
	const char *strings = SECTION(snapshot, STRINGS, char);
	const struct snapshot_process *process;

	if (!row->count) {
		reader->entry = (struct perfpin_entry){ .time_ns = row->time_ns,
							.lost = row->weight,
							.cpu = row->cpu };
		return &reader->entry;
	}
	process = &SECTION(snapshot, PROCESSES, struct snapshot_process)[row->process];
	reader->entry = (struct perfpin_entry){
		.time_ns = row->time_ns,
		.count = row->count,
		.weight = row->weight,
		.process_start_ns = process->start_ns,
		.cpu = row->cpu,
		.pid = process->pid,
		.tid = row->tid,
		.event = row->event,
		.comm = strings + process->comm,
		.cgroup = strings + process->cgroup,
		.kernel = decode_stack(snapshot, row->kernel_stack, row->kernel_end,
				       reader->kernel_frames, reader->frame_indices.kernel),
		.user = decode_stack(snapshot, row->user_stack, row->user_end, reader->user_frames,
				     reader->frame_indices.user),
		.counters = tallies ? tallies + index * reader->layout.counters : reader->tallies,
		.charged = row->charged,
		.interval_ns = row->interval_ns,
		.marks = row->marks,
		.labels = reader->labels.of,
		.label_count = snapshot_decode_labels(snapshot, row->process, &reader->labels),
	};
	if (process->details) {
		const __u64 *details = SECTION(snapshot, DETAILS, __u64) + process->details;

		reader->entry.details = details;
		reader->entry.details_size = details[-1];
	}
	if (reader->gives_deep_stacks && row->user_end == PERFPIN_END_TOO_DEEP)
		decode_outer_frames(reader, row->user_stack);
	if (reader->gives_runtime_frames)
		snapshot_decode_runtime_stack(reader, row->user_stack);
	return &reader->entry;
}

const struct frame_indices *reader_frame_indices(const struct perfpin_reader *reader,
						 const struct perfpin_entry *entry)
{
	if (!reader->snapshot || entry->kernel.frames != reader->kernel_frames ||
	    entry->user.frames != reader->user_frames)
		return NULL;
	return &reader->frame_indices;
}

int snapshot_visit_counts(struct perfpin_reader *reader, __u64 from_ns, __u64 to_ns,
			  perfpin_visit_fn visit, void *context)
{
	const struct snapshot_row *rows = SECTION(reader->snapshot, COUNTS, struct snapshot_row);
	int err = 0;

	for (__u32 i = 0; !err && i < COUNT_OF(reader->snapshot, COUNTS); i++)
		if (rows[i].time_ns >= from_ns && rows[i].time_ns < to_ns)
			err = visit(decode_row(reader, SECTION_COUNTS, i), context);
	return err;
}

int snapshot_visit_samples(struct perfpin_reader *reader, __u64 *position, __u64 from_ns,
			   perfpin_visit_fn visit, void *context)
{
	const struct snapshot_row *rows = SECTION(reader->snapshot, SAMPLES, struct snapshot_row);
	const __u32 count = COUNT_OF(reader->snapshot, SAMPLES);
	int err = 0;

	while (!err && *position < count) {
		__u64 index = (*position)++;
		/* A loss lasts until the sample that follows it. */
		__u64 last = rows[index].count ? index : index + 1;

		if (last == count || rows[last].time_ns >= from_ns)
			err = visit(decode_row(reader, SECTION_SAMPLES, index), context);
	}
	return err;
}

int snapshot_visit_threads(struct perfpin_reader *reader, perfpin_thread_fn visit, void *context)
{
	int err = 0;

	for (__u32 i = 0; !err && i < COUNT_OF(reader->snapshot, THREADS); i++) {
		struct perfpin_entry entry = *decode_row(reader, SECTION_THREADS, i);
		const struct snapshot_thread *details = TAKE_PTR(entry.details);

		if (TAKE(entry.details_size, 0) < sizeof(*details) ||
		    details->state > PERFPIN_THREAD_STOPPED)
			return -EBADMSG;
		err = visit(&(struct perfpin_thread){ .entry = &entry,
						      .state = details->state,
						      .waited_ns = details->waited_ns },
			    context);
	}
	return err;
}

int reader_open_counts(const char *path, struct perfpin_reader **ret)
{
	struct snapshot *snapshot;
	int err = snapshot_load_counts(path, &snapshot);

	if (!err)
		err = reader_adopt_snapshot(snapshot, ret);
	if (!err)
		(*ret)->gives_deep_stacks = (*ret)->gives_runtime_frames = true;
	return err;
}
