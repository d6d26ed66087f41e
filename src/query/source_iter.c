// SPDX-License-Identifier: MIT
/* Iterates over the monitor or the snapshots that hold a selector's times. */
#include "base/log.h"
#include "query/gaps.h"
#include "query/read_ahead.h"
#include "query/source.h"
#include "query/time_slices.h"
#include "reader/stores.h"

struct source_iter {
	struct source *source;
	const struct selector *selector;
	bool skips_counts;
	int (*visit)(struct part *part, void *context);
	void *context;

	struct read_ahead ahead;
	struct covered_time *covered; /* one for each visit */
	size_t visited;
	unsigned int of_other_events;
};

static void source_iter_release(struct source_iter *iter)
{
	read_ahead_release(&iter->ahead);
	free(iter->covered);
}

static __s64 snapshot_begin(const struct snapshot_info *info)
{
	return (__s64)(info->of.from_ns + info->of.epoch_offset_ns);
}

static bool is_reached(const struct selector *selector, const struct snapshot_info *info)
{
	return snapshot_end(info) > selector->from_ns &&
	       (!selector->to_ns || snapshot_begin(info) < selector->to_ns ||
		info->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS);
}

/* Splitting a window needs its single samples, so the counts do only for all of a file. */
static bool needs_only_counts(const struct source_iter *iter, const struct snapshot_info *info)
{
	const struct selector *selector = iter->selector;

	return iter->source->reads_only_counts && !store_of_event(selector->event) &&
	       !(info->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS) &&
	       selector->from_ns <= snapshot_begin(info) &&
	       (!selector->to_ns || selector->to_ns >= snapshot_end(info));
}

static int open_slice(struct source_iter *iter, const struct time_slice *slice,
		      struct source *source)
{
	const struct snapshot_info *info = slice->info;
	const bool only_counts = needs_only_counts(iter, info) &&
				 slice->interval.from_ns <= info->of.from_ns &&
				 slice->interval.to_ns >= info->of.to_ns;
	int err = read_ahead_open(&iter->ahead, info, only_counts, &source->reader);

	return source_adopt_snapshot(source, info, err);
}

static int visit_slice(struct source_iter *iter, const struct time_slice *slice)
{
	AUTO(source_close) struct source own = { .quiet = true };
	struct snapshot_info *info = slice->info;
	bool is_open = info == &iter->source->snapshots.all[iter->source->last_snapshot];
	struct part part = { .source = is_open ? iter->source : &own };
	struct interval *interval = &part.query.interval;
	const struct status *status = &part.source->status;
	int err = is_open ? 0 : open_slice(iter, slice, &own);

	info->is_corrupt = err;
	if (err)
		return info->is_optional ? 0 : err;
	err = source_use_store(part.source, iter->selector->event);
	if (err)
		return err;
	if (query_find_event(iter->selector, &status->meta) < 0)
		return -ENOMSG;
	err = query_resolve(iter->selector, status, &part.query);
	if (err)
		return err;
	interval->from_ns = MAX(interval->from_ns, slice->interval.from_ns);
	if (slice->interval.to_ns < info->of.to_ns)
		interval->to_ns = MIN(interval->to_ns, slice->interval.to_ns);
	if (interval->from_ns >= interval->to_ns)
		return 0;
	err = iter->visit(&part, iter->context);
	if (err)
		return err;
	if (grow_array(&iter->covered, iter->visited, sizeof(*iter->covered)))
		return log_oom();
	part.since_ns = MAX(part.since_ns, slice->interval.from_ns);
	iter->covered[iter->visited++] = (struct covered_time){
		.started_ns = status_epoch_ns(status, status->meta.started_ns),
		.earliest_ns = status_epoch_ns(status, status->earliest_ns),
		.from_ns = status_epoch_ns(status, MIN(part.since_ns, interval->to_ns)),
		.to_ns = status_epoch_ns(status, slice->interval.to_ns),
		.has_lost = info->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS,
	};
	return 0;
}

static int visit_series(struct source_iter *iter, struct snapshot_info *first,
			struct snapshot_info *end)
{
	struct slicer slicer = { .first = first, .end = end, .of_singles = iter->skips_counts };
	struct time_slice slice;
	int err = 0;

	slicer_begin(&slicer);
	while (!err && slicer_next(&slicer, &slice)) {
		if (is_reached(iter->selector, slice.info))
			err = visit_slice(iter, &slice);
		if (err == -ENOMSG)
			iter->of_other_events += TAKE(err, 0) != 0;
		if (slice.info->is_corrupt) {
			slicer.at_ns = slice.interval.from_ns;
			slicer_begin(&slicer);
		}
	}
	return err;
}

static int start_reading_ahead(struct source_iter *iter)
{
	const struct snapshot_list *snapshots = &iter->source->snapshots;

	for (size_t i = 0; i < snapshots->count; i++)
		if (i != iter->source->last_snapshot &&
		    is_reached(iter->selector, &snapshots->all[i]) &&
		    read_ahead_add(&iter->ahead, &snapshots->all[i],
				   needs_only_counts(iter, &snapshots->all[i])))
			return log_oom();
	read_ahead_start(&iter->ahead);
	return 0;
}

static void warn_of_gaps(struct source_iter *iter)
{
	const struct snapshot_list *snapshots = &iter->source->snapshots;
	__s64 begin_ns = INT64_MAX, end_ns = 0;

	if (iter->of_other_events && store_of_event(iter->selector->event))
		log_warning("%u of the snapshots have no %s events, and are left out",
			    iter->of_other_events, iter->selector->event);
	else if (iter->of_other_events)
		log_warning("%u of the snapshots are of other events, and are left out; select those with -e",
			    iter->of_other_events);
	for (const struct snapshot_info *info = snapshots->all;
	     info < snapshots->all + snapshots->count; info++) {
		begin_ns = MIN(begin_ns, snapshot_begin(info));
		end_ns = MAX(end_ns, snapshot_end(info));
	}
	if (!iter->visited)
		log_warning("the requested time is in none of the snapshots, which are from %s to %s",
			    format_time(begin_ns).text, format_time(end_ns).text);
	else
		warn_of_uncovered_times(iter->covered, iter->visited, iter->selector->from_ns,
					iter->selector->to_ns);
}

int source_focus(struct source *source, struct selector *selector)
{
	struct snapshot_list *snapshots = &source->snapshots;
	int err = source_choose_store(source, selector);

	selector_anchor(selector, &source->status);
	if (!err)
		err = source_add_times(source, selector);
	while (!err && snapshots->count > 1) {
		const struct perfpin_snapshot latest = snapshots->all[source->last_snapshot].of;
		const bool has_event = query_find_event(selector, &source->status.meta) >= 0;
		size_t kept = 0;

		if (has_event && is_reached(selector, &snapshots->all[source->last_snapshot]))
			break;
		for (size_t i = 0; i < snapshots->count; i++)
			kept += is_reached(selector, &snapshots->all[i]) &&
				(has_event || !same_monitor(&snapshots->all[i].of, &latest));
		for (size_t i = snapshots->count; kept && i--;)
			if (!is_reached(selector, &snapshots->all[i]) ||
			    (!has_event && same_monitor(&snapshots->all[i].of, &latest)))
				snapshot_list_remove(snapshots, i);
		if (!kept)
			break;
		err = source_open_latest(source);
		if (!err)
			err = source_try_store(source, selector->event);
	}
	return err;
}

int source_each(struct source *source, const struct selector *selector, bool skips_counts,
		int (*visit)(struct part *part, void *context), void *context)
{
	struct snapshot_info *snapshots, *end;
	struct part part = { .source = source };
	AUTO(source_iter_release)
	struct source_iter iter = { .source = source,
				    .selector = selector,
				    .skips_counts = skips_counts,
				    .visit = visit,
				    .context = context };
	int err = query_resolve(selector, &source->status, &part.query);

	if (err)
		return err;
	if (!source->snapshots.count) {
		err = visit(&part, context);
		if (!err && !source->quiet)
			query_warn_of_gaps(&source->status, part.query.interval, part.since_ns);
		return err;
	}
	err = source_add_times(source, selector);
	if (!err)
		err = start_reading_ahead(&iter);
	snapshots = source->snapshots.all;
	end = snapshots + source->snapshots.count;
	for (struct snapshot_info *first = snapshots, *next = first; !err && first < end;
	     first = next) {
		while (next < end && same_series(first, next))
			next++;
		err = visit_series(&iter, first, next);
	}
	if (!err && iter.of_other_events && !iter.visited)
		return log_error(-EINVAL, "%s is of other events; give snapshots of the same one",
				 snapshots->path);
	if (!err && !source->quiet)
		warn_of_gaps(&iter);
	return err;
}
