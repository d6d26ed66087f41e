// SPDX-License-Identifier: MIT
#include "export/snapshot.h"

#include "base/host.h"
#include "reader/reader.h"

struct taker {
	const struct snapshot_order *order;
	struct draft *draft;
	struct perfpin_reader *reader;
	struct dict known[SECTIONS]; /* content -> 1 + its place in that section */
	struct interval windows;     /* the whole ones */
	const struct perfpin_file *last_file;
	__u32 last_file_index;
	struct column files;  /* struct perfpin_file *, beside SECTION_FILES */
	__u64 whole_since_ns; /* the samples have no loss after this */
	bool after_loss;
	bool is_mended;
	bool is_subtracting;
	struct column parts; /* their readers, which own some of the files */
	size_t size;
	int err; /* the first; after it, nothing is added */
};

void draft_release(struct draft *draft)
{
	for_each_row(section, draft->sections)
		free(TAKE_PTR(section->data));
}

static void taker_release(struct taker *taker)
{
	for_each_row(dict, taker->known)
		dict_clear(dict, NULL);
	for (size_t i = 0; i < taker->parts.size / sizeof(void *); i++)
		perfpin_reader_close(((struct perfpin_reader **)taker->parts.data)[i]);
	free(taker->parts.data);
	free(taker->files.data);
}

static void append_to(struct taker *taker, struct column *column, const void *data, size_t size)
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
static __u32 append(struct taker *taker, enum section section, const void *data, size_t size)
{
	__u32 index = taker->draft->sections[section].size / section_element_sizes[section];

	append_to(taker, &taker->draft->sections[section], data, size);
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
		*place = 1 + append(taker, section, data, size);
	return place ? *place - 1 : 0;
}

static __u32 intern_string(struct taker *taker, const char *text)
{
	return intern(taker, SECTION_STRINGS, text, strlen(text) + 1, strlen(text) + 1);
}

static __u32 intern_file(struct taker *taker, const struct perfpin_file *file)
{
	struct snapshot_file stored;

	if (!file || file == taker->last_file)
		return file ? taker->last_file_index : 0;
	stored = (struct snapshot_file){ file->id, intern_string(taker, file->path) };
	taker->last_file = file;
	taker->last_file_index =
		intern(taker, SECTION_FILES, &stored, sizeof(stored), sizeof(stored));
	if (taker->last_file_index == taker->files.size / sizeof(void *))
		append_to(taker, &taker->files, &file, sizeof(void *));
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
		*place = 1 +
			 append(taker, SECTION_STACKS, words, (1 + stack->depth) * sizeof(*words));
	}
	return *place - 1;
}

static struct snapshot_row row_of(struct taker *taker, const struct perfpin_entry *entry)
{
	const struct snapshot_process process = { entry->process_start_ns, entry->pid,
						  intern_string(taker, entry->comm),
						  intern_string(taker, entry->cgroup) };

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

static void append_tallies(struct taker *taker, enum section section,
			   const struct perfpin_tally *tallies)
{
	static const struct perfpin_tally none[PERFPIN_MAX_COUNTERS];

	append(taker, section, tallies ?: none, taker->reader->layout.counters * sizeof(*tallies));
}

static void accumulate(const struct taker *taker, __u64 *sum, __u64 amount)
{
	*sum = taker->is_subtracting ? *sum - MIN(*sum, amount) : *sum + amount;
}

static void add_to_counts(struct taker *taker, const struct snapshot_row *row,
			  const struct perfpin_entry *entry)
{
	const __u32 counters = taker->reader->layout.counters;
	const struct column *sections = taker->draft->sections;
	struct snapshot_row key = {}, *sum;
	struct perfpin_tally *tallies;
	size_t before = sections[SECTION_COUNTS].size, index;

	memcpy(&key, row, offsetof(struct snapshot_row, marks));
	key.time_ns = rounddown(row->time_ns, taker->reader->window_ns);
	key.tid = 0;
	index = intern(taker, SECTION_COUNTS, &key, offsetof(struct snapshot_row, count),
		       sizeof(key));
	if (sections[SECTION_COUNTS].size != before)
		append_tallies(taker, SECTION_COUNT_TALLIES, NULL);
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

static int take_count(const struct perfpin_entry *entry, void *context)
{
	struct taker *taker = context;
	struct snapshot_row row;

	if (entry->count && query_selects(taker->order->query, entry)) {
		row = row_of(taker, entry);
		add_to_counts(taker, &row, entry);
	}
	return taker->err;
}

static int take_sample(const struct perfpin_entry *entry, void *context)
{
	struct snapshot_row row = { entry->time_ns, .cpu = entry->cpu, .weight = entry->lost };
	struct taker *taker = context;

	if (TAKE(taker->after_loss, entry->lost != 0) && !entry->lost)
		taker->whole_since_ns = entry->time_ns;
	if (!entry->lost) {
		if (!query_selects(taker->order->query, entry))
			return 0;
		row = row_of(taker, entry);
		if (!interval_holds(taker->windows, entry->time_ns))
			add_to_counts(taker, &row, entry);
	}
	append(taker, SECTION_SAMPLES, &row, sizeof(row));
	append_tallies(taker, SECTION_SAMPLE_TALLIES, entry->counters);
	return taker->err;
}

static int subtract_part(struct taker *taker, const char *path, __u64 start_ns)
{
	const struct perfpin_reader_opts opts = { sizeof(opts), .snapshot = path };
	struct perfpin_reader *part;

	/* One that has been removed has nothing that could count twice. */
	if (perfpin_reader_open(&opts, &part))
		return 0;
	append_to(taker, &taker->parts, &part, sizeof(void *));
	if (!taker->err && part->layout.counters == taker->reader->layout.counters)
		return perfpin_reader_counts(part, start_ns, start_ns + 1, take_count, taker);
	if (taker->err)
		perfpin_reader_close(part);
	return taker->err;
}

/* The profile outlasts the single samples, so it may have a window whole of which those are lost. */
static void mend_first_window(struct taker *taker, struct interval all)
{
	const struct snapshot_order *order = taker->order;
	const struct column *counts = &taker->draft->sections[SECTION_COUNTS];
	const __u64 start_ns = rounddown(all.from_ns, taker->reader->window_ns);
	struct snapshot_row *rows = (struct snapshot_row *)counts->data;
	int err;

	if (!order->earlier_parts.count || all.to_ns < taker->windows.from_ns ||
	    !(order->earlier_parts_lack || taker->whole_since_ns || taker->after_loss) ||
	    order->status->profile_since_ns > MAX(start_ns, order->status->meta.started_ns))
		return;
	for (size_t i = 0; i < counts->size / sizeof(*rows); i++) {
		const size_t size = taker->reader->layout.counters * sizeof(struct perfpin_tally);

		if (rows[i].time_ns != start_ns)
			continue;
		rows[i].count = rows[i].weight = rows[i].charged = 0;
		if (size)
			memset(taker->draft->sections[SECTION_COUNT_TALLIES].data + i * size, 0,
			       size);
	}
	err = perfpin_reader_counts(taker->reader, start_ns, start_ns + 1, take_count, taker);
	taker->is_subtracting = taker->is_mended = true;
	for (size_t i = 0; !err && i < order->earlier_parts.count; i++)
		err = subtract_part(taker, order->earlier_parts.words[i], start_ns);
	taker->err = taker->err ?: err;
}

static void drop_empty_counts(struct taker *taker)
{
	struct column *counts = &taker->draft->sections[SECTION_COUNTS], *tallies = counts + 1;
	const size_t size = taker->reader->layout.counters * sizeof(struct perfpin_tally);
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
static void name_frames(struct taker *taker)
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
			intern_string(taker, symbol_of(taker, stored_frame(taker, i)) ?: "");
}

static void take_images(struct taker *taker)
{
	const struct perfpin_file **files = (const struct perfpin_file **)taker->files.data;

	for (size_t i = 0; i < taker->files.size / sizeof(void *); i++) {
		const struct image image = names_image(taker->order->names, files[i]);

		append(taker, SECTION_IMAGES, &image, sizeof(image));
	}
}

/* From when the counts are whole. */
static __u64 take_banks(struct taker *taker, struct interval all)
{
	__u64 samples_since_ns =
		taker->after_loss ? all.to_ns : MAX(taker->whole_since_ns, all.from_ns);
	__u64 since_ns = all.from_ns, latest_ns = 0;

	/* A part of a window lacks what the samples lack. */
	if (all.from_ns < taker->windows.from_ns && !taker->is_mended)
		since_ns = MIN(samples_since_ns, taker->windows.from_ns);
	if (samples_since_ns > MAX(taker->windows.to_ns, all.from_ns))
		since_ns = samples_since_ns;

	for (__u32 i = 0; i < taker->reader->layout.banks; i++) {
		struct perfpin_bank bank = taker->order->status->cpus[i].bank;
		__u64 retained_ns = perfpin_reader_bank(taker->reader, i)->profile_since_ns;

		/* Again, because the ring has moved on while it was being read. */
		bank.profile_since_ns = MAX(since_ns, MIN(retained_ns, taker->windows.to_ns));
		bank.profile_since_ns = MIN(bank.profile_since_ns, all.to_ns);
		bank.samples_since_ns = MAX(samples_since_ns, bank.profile_since_ns);
		latest_ns = MAX(latest_ns, bank.profile_since_ns);
		append(taker, SECTION_BANKS, &bank, sizeof(bank));
	}
	return latest_ns;
}

static int take_cgroups(struct taker *taker)
{
	AUTO(free_ptr) struct perfpin_cgroup_slot *slots = NULL;
	struct perfpin_census census;
	int err = reader_copy_table(taker->reader, &census, &slots);

	if (err)
		return err;
	/* A selection of samples should not give away every cgroup's name. */
	if (query_hash(taker->order->query))
		census.used = 0;
	append(taker, SECTION_CENSUS, &census, sizeof(census));
	append(taker, SECTION_CGROUPS, slots, (1 + census.used) * sizeof(*slots));
	return 0;
}

static void take_cursor(struct taker *taker, const struct perfpin_cursor *cursor)
{
	size_t size = 0;
	AUTO(free_ptr) void *saved = perfpin_cursor_save(cursor, NULL, &size) ? malloc(size) : NULL;

	if (perfpin_cursor_save(cursor, saved, &size))
		taker->err = -ENOMEM;
	append(taker, SECTION_CURSOR, saved, size);
}

struct interval whole_windows(struct interval interval, const struct status *status)
{
	__u64 window_ns = status->meta.config.window_ns;

	return (struct interval){ rounddown(interval.from_ns, window_ns),
				  interval.to_ns < rounddown(status->now_ns, window_ns) ?
					  roundup(interval.to_ns, window_ns) :
					  FOREVER };
}

static void describe(struct taker *taker, struct interval all)
{
	const struct snapshot_order *order = taker->order;
	struct perfpin_snapshot *of = &taker->draft->of;
	struct perfpin_meta meta = order->status->meta;

	*of = (struct perfpin_snapshot){ take_banks(taker, all), all.to_ns, meta.started_ns,
					 order->status->epoch_offset_ns };
	memcpy(of->boot_id, meta.boot_id, sizeof(of->boot_id));
	memcpy(of->name, meta.name, sizeof(of->name));
	snprintf(of->reason, sizeof(of->reason), "%s", order->reason);
	of->flags = of->from_ns > all.from_ns ? PERFPIN_SNAPSHOT_LEFTOVERS : 0;
	of->selection = query_hash(order->query);
	of->taken_ns = host_now_ns();
	of->reason_ns = order->reason_ns;

	meta.generation = taker->reader->last_generation;
	append(taker, SECTION_META, &meta, sizeof(meta));
	append(taker, SECTION_ONLINE, &order->status->online, sizeof(order->status->online));
}

int snapshot_take(const struct snapshot_order *order, struct draft *draft)
{
	AUTO(taker_release) struct taker taker = { order, draft, order->names->reader };
	AUTO(close_cursor) struct perfpin_cursor *own = NULL;
	const struct status *status = order->status;
	const __u64 window_ns = status->meta.config.window_ns, started_ns = status->meta.started_ns;
	struct interval all = { MAX(order->interval.from_ns, started_ns),
				MIN(order->interval.to_ns, status->now_ns) };
	int err = order->cursor ? 0 :
				  perfpin_cursor_open(taker.reader, order->interval.from_ns, &own);
	struct perfpin_cursor *cursor = order->cursor ?: own;

	if (err)
		return err;
	all.to_ns = MAX(all.to_ns, started_ns);
	all.from_ns = MIN(all.from_ns, all.to_ns);
	taker.windows.from_ns = all.from_ns == started_ns ? 0 : roundup(all.from_ns, window_ns);
	taker.windows.to_ns =
		order->interval.to_ns == FOREVER ? FOREVER : rounddown(all.to_ns, window_ns);
	intern_string(&taker, "");

	/* The samples first, because they are the sooner overwritten. */
	cursor_stop_at(cursor, all.to_ns);
	err = perfpin_cursor_read(cursor, take_sample, &taker);
	if (taker.windows.from_ns < taker.windows.to_ns)
		err = err   ?:
			      perfpin_reader_counts(taker.reader, taker.windows.from_ns,
						    taker.windows.to_ns, take_count, &taker);
	if (err)
		return err;
	mend_first_window(&taker, all);
	drop_empty_counts(&taker);
	describe(&taker, all);
	take_cursor(&taker, cursor);
	name_frames(&taker);
	take_images(&taker);
	return take_cgroups(&taker) ?: taker.err;
}
