// SPDX-License-Identifier: MIT
/* Chooses the samples and counts of a snapshot, and works out from when they are complete. */
#include "base/host.h"
#include "query/waits.h"
#include "reader/reader.h"
#include "snapshot/builder.h"
#include "snapshot/jit_frames.h"
#include "snapshot/view.h"

/* Returns what the snapshot gets of the entry, or NULL. */
static const struct perfpin_entry *choose(const struct snapshot_builder *builder,
					  const struct perfpin_entry *entry,
					  struct view_entry *room)
{
	const struct view *view = builder->options->view;

	if (!query_selects(&builder->options->query, entry))
		return NULL;
	return view ? view_of_entry(view, reader_store_type(builder->reader), entry, room) : entry;
}

static int take_count(const struct perfpin_entry *entry, void *context)
{
	struct snapshot_builder *builder = context;
	struct view_entry room;
	struct snapshot_row row;

	entry = entry->count ? choose(builder, entry, &room) : NULL;
	if (entry) {
		row = builder_row_of(builder, entry);
		builder_add_to_counts(builder, &row, entry);
	}
	return builder->err;
}

/* Appends a single sample or a loss. The row's count is 0 unless it is of a selected sample. */
static struct snapshot_row append_sample(struct snapshot_builder *builder,
					 const struct perfpin_entry *entry)
{
	struct snapshot_row row = { .time_ns = entry->time_ns,
				    .cpu = entry->cpu,
				    .weight = entry->lost };
	struct view_entry room;

	if (TAKE(builder->after_loss, entry->lost != 0) && !entry->lost)
		builder->whole_since_ns = entry->time_ns;
	/* A loss counts the samples of every tenant. */
	if (entry->lost && builder->options->view)
		return row;
	if (!entry->lost) {
		entry = choose(builder, entry, &room);
		if (!entry)
			return row;
		row = builder_row_of(builder, entry);
	}
	builder_append(builder, SECTION_SAMPLES, &row, sizeof(row));
	builder_append_tallies(builder, SECTION_SAMPLE_TALLIES, entry->counters);
	return row;
}

static int take_sample(const struct perfpin_entry *entry, void *context)
{
	struct snapshot_builder *builder = context;
	const struct snapshot_row row = append_sample(builder, entry);

	if (row.count && !interval_holds(builder->windows, entry->time_ns))
		builder_add_to_counts(builder, &row, entry);
	return builder->err;
}

static int take_wait(const struct perfpin_entry *entry, void *context)
{
	struct snapshot_builder *builder = context;

	append_sample(builder, entry);
	return builder->err;
}

static int take_part_of_wait(const struct perfpin_entry *entry, void *context)
{
	const struct snapshot_builder *builder = context;
	const __u64 window_ns = reader_window_ns(builder->reader);

	return wait_each_step(entry, window_ns, window_ns, take_count, context);
}

static int subtract_part(struct snapshot_builder *builder, const char *path, __u64 start_ns)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .snapshot = path,
						  .store = reader_store_type(builder->reader),
						  .flags = READ_WHOLE_STACKS };
	struct perfpin_reader *part;
	int err = perfpin_reader_open(&opts, &part);

	/* A removed or corrupt snapshot has nothing that could count twice. */
	if (err)
		return err == -ENOMEM || err == -EMFILE || err == -ENFILE ? err : 0;
	column_append(builder, &builder->parts, &part, sizeof(void *));
	if (!builder->err &&
	    reader_layout(part)->counters == reader_layout(builder->reader)->counters)
		return perfpin_reader_counts(part, start_ns, start_ns + 1, take_count, builder);
	if (builder->err)
		perfpin_reader_close(part);
	return builder->err;
}

/* Counts outlast single samples, so they can restore a split window whose samples were lost. */
static void mend_first_window(struct snapshot_builder *builder, struct interval all)
{
	const struct capture_options *options = builder->options;
	const struct column *counts = &builder->draft->sections[SECTION_COUNTS];
	const __u64 start_ns = rounddown(all.from_ns, reader_window_ns(builder->reader));
	struct snapshot_row *rows = (struct snapshot_row *)counts->data;
	int err;

	if (!options->earlier_parts.count || builder->windows.to_ns < builder->windows.from_ns ||
	    !(options->earlier_parts_lack || builder->whole_since_ns || builder->after_loss) ||
	    options->status->profile_since_ns > MAX(start_ns, options->status->meta.started_ns))
		return;
	for (size_t i = 0; i < counts->size / sizeof(*rows); i++) {
		const size_t size =
			reader_layout(builder->reader)->counters * sizeof(struct perfpin_tally);

		if (rows[i].time_ns != start_ns)
			continue;
		rows[i].count = rows[i].weight = rows[i].charged = 0;
		if (size)
			memset(builder->draft->sections[SECTION_COUNT_TALLIES].data + i * size, 0,
			       size);
	}
	err = perfpin_reader_counts(builder->reader, start_ns, start_ns + 1, take_count, builder);
	builder->is_subtracting = builder->is_mended = true;
	for (size_t i = 0; !err && i < options->earlier_parts.count; i++)
		err = subtract_part(builder, options->earlier_parts.words[i], start_ns);
	if (!builder->err)
		builder->err = err;
}

/* Saves each CPU's health, and sets from when the counts and the single samples are complete. */
static void take_banks(struct snapshot_builder *builder, struct interval all)
{
	__u64 samples_since_ns =
		builder->after_loss ? all.to_ns : MAX(builder->whole_since_ns, all.from_ns);
	struct perfpin_snapshot *of = &builder->draft->of;
	__u64 since_ns = all.from_ns;

	/* A partial window is built from single samples, so it has the same losses. */
	if (all.from_ns < builder->windows.from_ns && !builder->is_mended)
		since_ns = MIN(samples_since_ns, builder->windows.from_ns);
	if (samples_since_ns > MAX(builder->windows.to_ns, all.from_ns))
		since_ns = samples_since_ns;

	for (__u32 i = 0; i < reader_layout(builder->reader)->banks; i++) {
		struct perfpin_bank bank = builder->options->status->cpus[i].bank;
		__u64 retained_ns = perfpin_reader_bank(builder->reader, i)->profile_since_ns;

		/*
		 * retained_ns was read anew, because the ring has moved on while it was being read.
		 */
		bank.profile_since_ns = MAX(since_ns, MIN(retained_ns, builder->windows.to_ns));
		bank.profile_since_ns = MIN(bank.profile_since_ns, all.to_ns);
		bank.samples_since_ns = MAX(samples_since_ns, bank.profile_since_ns);
		of->from_ns = MAX(of->from_ns, bank.profile_since_ns);
		of->samples_since_ns = MAX(of->samples_since_ns, bank.samples_since_ns);
		builder_append(builder, SECTION_BANKS, &bank, sizeof(bank));
	}
}

static void take_cursor(struct snapshot_builder *builder, const struct perfpin_cursor *cursor)
{
	size_t size = 0;
	AUTO(free_ptr) void *saved = perfpin_cursor_save(cursor, NULL, &size) ? malloc(size) : NULL;

	if (perfpin_cursor_save(cursor, saved, &size))
		builder->err = -ENOMEM;
	builder_append(builder, SECTION_CURSOR, saved, size);
	column_append(builder, &builder->draft->cursors[reader_store_type(builder->reader)], saved,
		      size);
}

struct interval whole_windows(struct interval interval, const struct status *status)
{
	__u64 window_ns = status->meta.config.window_ns;

	return (struct interval){ .from_ns = rounddown(interval.from_ns, window_ns),
				  .to_ns = interval.to_ns < rounddown(status->now_ns, window_ns) ?
						   roundup(interval.to_ns, window_ns) :
						   FOREVER };
}

struct interval exact_where_retained(struct interval interval, const struct status *status)
{
	const struct interval wide = whole_windows(interval, status);
	const __u64 last_window_ns = rounddown(interval.to_ns, status->meta.config.window_ns);

	if (status->samples_since_ns > MAX(interval.from_ns, status->earliest_ns))
		interval.from_ns = wide.from_ns;
	if (interval.to_ns >= status->now_ns ||
	    status->samples_since_ns >
		    MAX(MAX(interval.from_ns, last_window_ns), status->earliest_ns))
		interval.to_ns = wide.to_ns;
	return interval;
}

static void describe(struct snapshot_builder *builder, struct interval all)
{
	const struct capture_options *options = builder->options;
	struct perfpin_snapshot *of = &builder->draft->of;
	struct perfpin_meta meta = options->status->meta;
	const struct selection selection =
		selector_describe(options->query.selector, options->only_event);

	*of = (struct perfpin_snapshot){ .from_ns = 0,
					 .to_ns = all.to_ns,
					 .started_ns = meta.started_ns,
					 .epoch_offset_ns = options->status->epoch_offset_ns,
					 .window_ns = meta.config.window_ns };
	take_banks(builder, all);
	memcpy(of->boot_id, meta.boot_id, sizeof(of->boot_id));
	memcpy(of->name, meta.name, sizeof(of->name));
	snprintf(of->reason, sizeof(of->reason), "%s", options->reason);
	of->flags = of->from_ns > all.from_ns ? PERFPIN_SNAPSHOT_LEFTOVERS : 0;
	of->selection = selection.hash;
	memcpy(of->selectors, selection.text, sizeof(of->selectors));
	of->taken_ns = host_now_ns();
	of->reason_ns = options->reason_ns;

	meta.generation = reader_last_generation(builder->reader);
	builder_append(builder, SECTION_META, &meta, sizeof(meta));
	builder_append(builder, SECTION_ONLINE, &options->status->online,
		       sizeof(options->status->online));
}

/* Without a saved cursor, samples that were archived and then overwritten would count as lost. */
static int open_cursor(const struct snapshot_builder *builder, struct perfpin_cursor **ret)
{
	const struct column *saved = builder->options->cursors;

	if (saved) {
		saved += reader_store_type(builder->reader);
		if (!perfpin_cursor_resume(builder->reader, saved->data, saved->size, ret))
			return 0;
	}
	return perfpin_cursor_open(builder->reader, builder->options->query.interval.from_ns, ret);
}

static int take_samples(struct snapshot_builder *builder, struct interval all)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	int err = open_cursor(builder, &cursor);

	if (err)
		return err;
	/* Read the single samples first, because they are overwritten sooner than the counts. */
	cursor_stop_at(cursor, all.to_ns);
	err = perfpin_cursor_read(cursor, take_sample, builder);
	if (!err && builder->windows.from_ns < builder->windows.to_ns)
		err = perfpin_reader_counts(builder->reader, builder->windows.from_ns,
					    builder->windows.to_ns, take_count, builder);
	if (err)
		return err;
	mend_first_window(builder, all);
	take_cursor(builder, cursor);
	return 0;
}

/* A wait is cut at the snapshot's ends, so the snapshots before and after it hold the rest. */
static int take_waits(struct snapshot_builder *builder, struct interval all)
{
	const struct status *status = builder->options->status;
	const __u64 kept_ns = rounddown(status->profile_since_ns, status->meta.config.window_ns);

	/* Long waits reach back to times from which the others have been overwritten. */
	if (kept_ns > all.from_ns) {
		all.from_ns = kept_ns;
		builder->windows.from_ns = kept_ns;
	}
	return waits_scan(&(struct wait_scan){ .reader = builder->reader,
					       .status = status,
					       .all = all,
					       .windows = builder->windows,
					       .context = builder,
					       .visit_count = take_count,
					       .visit_part = take_part_of_wait,
					       .visit_wait = take_wait,
					       .visit_loss = take_wait });
}

int snapshot_take_store(const struct capture_options *options, struct draft *draft)
{
	AUTO(builder_release)
	struct snapshot_builder builder = { .options = options,
					    .draft = draft,
					    .reader = options->names->reader };
	const struct status *status = options->status;
	const __u64 window_ns = status->meta.config.window_ns, started_ns = status->meta.started_ns;
	struct interval all = { .from_ns = MAX(options->query.interval.from_ns, started_ns),
				.to_ns = MIN(options->query.interval.to_ns, status->now_ns) };
	int err;

	all.to_ns = MAX(all.to_ns, started_ns);
	all.from_ns = MIN(all.from_ns, all.to_ns);
	builder.windows.from_ns = all.from_ns == started_ns ? 0 : roundup(all.from_ns, window_ns);
	builder.windows.to_ns = options->query.interval.to_ns == FOREVER ?
					FOREVER :
					rounddown(all.to_ns, window_ns);
	/* The last window of a stopped monitor never closes, but it will get no more samples. */
	if (!status->meta.generation && all.to_ns == status->now_ns)
		builder.windows.to_ns = FOREVER;
	builder_intern_string(&builder, "");

	err = status->store == PERFPIN_STORE_WAITS ? take_waits(&builder, all) :
						     take_samples(&builder, all);
	if (!err && options->view && status->store == PERFPIN_STORE_WAITS)
		err = builder_add_threads(&builder);
	if (err)
		return err;
	builder_drop_empty_counts(&builder);
	describe(&builder, all);
	builder_name_frames(&builder);
	builder_name_jit_frames(&builder);
	builder_add_images(&builder);
	err = builder_add_containers(&builder);
	if (err)
		return err;
	err = builder_add_cgroups(&builder, all);
	if (err || builder.err)
		return err ? err : builder.err;
	return options->view ? view_finish(options->view, status, draft) : 0;
}
