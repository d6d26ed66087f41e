// SPDX-License-Identifier: MIT
#include "model/collector.h"

#include <perfpin/growth.h>

#include "base/log.h"
#include "reader/reader.h"

static bool is_of_waits(const struct collector *collector)
{
	return collector->source.status.store == PERFPIN_STORE_WAITS;
}

static bool is_of_growth(const struct collector *collector)
{
	return collector->source.status.store == PERFPIN_STORE_MEMORY;
}

/* Growth can be taken back for a while, so it is read only after that. */
static __u64 settled_until(const struct collector *collector, __u64 until_ns)
{
	if (!is_of_growth(collector) || until_ns == FOREVER)
		return until_ns;
	until_ns -= MIN(until_ns, PERFPIN_GROWTH_HOLD_NS);
	return rounddown(until_ns, collector->source.status.meta.config.window_ns);
}

static int use_profiles(struct collector *collector)
{
	struct source *source = &collector->source;
	struct resolved_query query;
	int err = query_resolve(&collector->selector, &source->status, &query);

	if (err)
		return err;
	return profiles_use_store(collector->profiles, source->reader, &source->status, &query);
}

int collector_begin(struct collector *collector, const struct report_options *options)
{
	struct source *source = &collector->source;
	int err = source_refresh(source);

	if (err)
		return err;
	err = source_try_store(source, collector->selector.event);
	if (err)
		return err;
	if (!collector->profiles) {
		collector->profiles = &collector->own;
		err = profiles_init(&collector->own, &source->status.meta, options);
		if (err)
			return err;
		symbolizer_use(collector->own.symbolizer, source->reader);
	}
	if (!is_of_waits(collector) &&
	    ((options->keeps_entries && !is_of_growth(collector)) ||
	     grouping_has_tid(&options->grouping)) &&
	    perfpin_cursor_open(source->reader, 0, &collector->cursor))
		return log_oom();
	return use_profiles(collector);
}

void collector_release(struct collector *collector)
{
	backlog_drain(&collector->backlog, NULL, NULL);
	profiles_release(&collector->own);
	close_cursor(&collector->cursor);
	source_close(&collector->source);
}

static int collect_entry(const struct perfpin_entry *entry, void *context)
{
	struct collector *collector = context;

	if (entry->lost || backlog_keep(&collector->backlog, entry, collector->profiles->counters))
		return 0;
	return profiles_add_entry(entry, collector->profiles);
}

static int collect_samples(struct collector *collector, struct interval closed)
{
	int err = 0;

	collector->profiles->adding_singles = collector->cursor;
	if (collector->cursor && is_of_growth(collector))
		cursor_stop_at(collector->cursor, closed.to_ns);
	if (collector->cursor)
		err = perfpin_cursor_read(collector->cursor, collect_entry, collector);
	else if (closed.from_ns < closed.to_ns)
		err = perfpin_reader_counts(collector->source.reader, closed.from_ns, closed.to_ns,
					    collect_entry, collector);
	if (!err && closed.to_ns == FOREVER)
		err = backlog_drain(&collector->backlog, profiles_add_entry, collector->profiles);
	return err;
}

static int collect_waits(struct collector *collector, struct interval closed)
{
	const struct status *status = &collector->source.status;
	struct profiles *profiles = collector->profiles;
	int err;

	if (closed.from_ns >= closed.to_ns)
		return 0;
	err = source_refresh(&collector->source);
	if (err)
		return err;
	if (status->profile_since_ns > MAX(closed.from_ns, status->earliest_ns))
		log_warning("some waits before %s were overwritten before they were read; raise --memory",
			    status_time(status, status->profile_since_ns).text);
	if (grouping_has_tid(&profiles->options->grouping))
		return profiles_add_singles(profiles, status, closed);
	return profiles_add_interval(profiles, status, &closed);
}

int collector_collect(struct collector *collector, __u64 until_ns)
{
	const __u64 to_ns = settled_until(collector, until_ns);
	const struct interval closed = { .from_ns = TAKE(collector->collected_ns, to_ns),
					 .to_ns = to_ns };
	const __u64 before = collector->profiles->visited_samples;
	int err = use_profiles(collector);

	if (err)
		return err;
	err = is_of_waits(collector) ? collect_waits(collector, closed) :
				       collect_samples(collector, closed);
	collector->samples += collector->profiles->visited_samples - before;
	return err ? log_errno(err, "cannot read the recording") : 0;
}

int collector_finish(struct collector *collector)
{
	const struct status *status = &collector->source.status;
	int err = 0;

	if (!is_of_waits(collector)) {
		err = source_refresh(&collector->source);
		if (!err && collector->samples < status->total.stored)
			log_warning("%llu of %llu samples were overwritten before they were read; raise --memory",
				    status->total.stored - collector->samples,
				    status->total.stored);
	}
	if (err || collector->profiles != &collector->own)
		return err;
	err = profiles_cover(&collector->own, status, (struct interval){ .to_ns = FOREVER },
			     status->meta.started_ns);
	if (!err)
		profiles_finish(&collector->own, status);
	return err;
}
