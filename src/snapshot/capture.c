// SPDX-License-Identifier: MIT
/* Which samples and counts a snapshot has, and from when it can say that they are whole. */
#include "base/host.h"
#include "reader/reader.h"
#include "snapshot/builder.h"

static int take_count(const struct perfpin_entry *entry, void *context)
{
	struct taker *taker = context;
	struct snapshot_row row;

	if (entry->count && query_selects(taker->order->query, entry)) {
		row = taker_row_of(taker, entry);
		taker_add_to_counts(taker, &row, entry);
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
		row = taker_row_of(taker, entry);
		if (!interval_holds(taker->windows, entry->time_ns))
			taker_add_to_counts(taker, &row, entry);
	}
	taker_append(taker, SECTION_SAMPLES, &row, sizeof(row));
	taker_append_tallies(taker, SECTION_SAMPLE_TALLIES, entry->counters);
	return taker->err;
}

static int subtract_part(struct taker *taker, const char *path, __u64 start_ns)
{
	const struct perfpin_reader_opts opts = { sizeof(opts), .snapshot = path };
	struct perfpin_reader *part;
	int err = perfpin_reader_open(&opts, &part);

	/* One that has been removed or spoilt has nothing that could count twice. */
	if (err)
		return err == -ENOMEM || err == -EMFILE || err == -ENFILE ? err : 0;
	column_append(taker, &taker->parts, &part, sizeof(void *));
	if (!taker->err && reader_layout(part)->counters == reader_layout(taker->reader)->counters)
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
	const __u64 start_ns = rounddown(all.from_ns, reader_window_ns(taker->reader));
	struct snapshot_row *rows = (struct snapshot_row *)counts->data;
	int err;

	if (!order->earlier_parts.count || taker->windows.to_ns < taker->windows.from_ns ||
	    !(order->earlier_parts_lack || taker->whole_since_ns || taker->after_loss) ||
	    order->status->profile_since_ns > MAX(start_ns, order->status->meta.started_ns))
		return;
	for (size_t i = 0; i < counts->size / sizeof(*rows); i++) {
		const size_t size =
			reader_layout(taker->reader)->counters * sizeof(struct perfpin_tally);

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

/* Also says from when the counts and the single samples are whole. */
static void take_banks(struct taker *taker, struct interval all)
{
	__u64 samples_since_ns =
		taker->after_loss ? all.to_ns : MAX(taker->whole_since_ns, all.from_ns);
	struct perfpin_snapshot *of = &taker->draft->of;
	__u64 since_ns = all.from_ns;

	/* A part of a window lacks what the samples lack. */
	if (all.from_ns < taker->windows.from_ns && !taker->is_mended)
		since_ns = MIN(samples_since_ns, taker->windows.from_ns);
	if (samples_since_ns > MAX(taker->windows.to_ns, all.from_ns))
		since_ns = samples_since_ns;

	for (__u32 i = 0; i < reader_layout(taker->reader)->banks; i++) {
		struct perfpin_bank bank = taker->order->status->cpus[i].bank;
		__u64 retained_ns = perfpin_reader_bank(taker->reader, i)->profile_since_ns;

		/* Again, because the ring has moved on while it was being read. */
		bank.profile_since_ns = MAX(since_ns, MIN(retained_ns, taker->windows.to_ns));
		bank.profile_since_ns = MIN(bank.profile_since_ns, all.to_ns);
		bank.samples_since_ns = MAX(samples_since_ns, bank.profile_since_ns);
		of->from_ns = MAX(of->from_ns, bank.profile_since_ns);
		of->samples_since_ns = MAX(of->samples_since_ns, bank.samples_since_ns);
		taker_append(taker, SECTION_BANKS, &bank, sizeof(bank));
	}
}

static int take_cgroups(struct taker *taker)
{
	AUTO(free_ptr) struct perfpin_cgroup_slot *slots = NULL;
	struct perfpin_census census;
	int err = reader_copy_table(taker->reader, &census, &slots);

	if (err)
		return err;
	/* A selection of samples should not give away every cgroup's name. */
	if (taker->draft->of.selection)
		census.used = 0;
	taker_append(taker, SECTION_CENSUS, &census, sizeof(census));
	taker_append(taker, SECTION_CGROUPS, slots, (1 + census.used) * sizeof(*slots));
	return 0;
}

static void take_cursor(struct taker *taker, const struct perfpin_cursor *cursor)
{
	size_t size = 0;
	AUTO(free_ptr) void *saved = perfpin_cursor_save(cursor, NULL, &size) ? malloc(size) : NULL;

	if (perfpin_cursor_save(cursor, saved, &size))
		taker->err = -ENOMEM;
	taker_append(taker, SECTION_CURSOR, saved, size);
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
	const bool leaves_out_events = order->query->event && meta.layout.events > 1;
	const struct selection selection =
		query_selection(order->query,
				leaves_out_events ?
					meta.config.events[order->query->event_index].name :
					NULL);

	*of = (struct perfpin_snapshot){ 0, all.to_ns, meta.started_ns,
					 order->status->epoch_offset_ns,
					 .window_ns = meta.config.window_ns };
	take_banks(taker, all);
	memcpy(of->boot_id, meta.boot_id, sizeof(of->boot_id));
	memcpy(of->name, meta.name, sizeof(of->name));
	snprintf(of->reason, sizeof(of->reason), "%s", order->reason);
	of->flags = of->from_ns > all.from_ns ? PERFPIN_SNAPSHOT_LEFTOVERS : 0;
	of->selection = selection.hash;
	memcpy(of->selectors, selection.text, sizeof(of->selectors));
	of->taken_ns = host_now_ns();
	of->reason_ns = order->reason_ns;

	meta.generation = reader_last_generation(taker->reader);
	taker_append(taker, SECTION_META, &meta, sizeof(meta));
	taker_append(taker, SECTION_ONLINE, &order->status->online, sizeof(order->status->online));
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
	/* The last window of a monitor that has stopped never closes, but is as whole as it will
	 * be. */
	if (!status->meta.generation && all.to_ns == status->now_ns)
		taker.windows.to_ns = FOREVER;
	taker_intern_string(&taker, "");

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
	taker_drop_empty_counts(&taker);
	describe(&taker, all);
	take_cursor(&taker, cursor);
	taker_name_frames(&taker);
	taker_add_images(&taker);
	return take_cgroups(&taker) ?: taker.err;
}
