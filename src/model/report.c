// SPDX-License-Identifier: MIT
#include "model/report.h"

#include "base/log.h"

/* Returns the first time from which nothing has been overwritten, and which an interval can start
 * at. */
static __u64 whole_since(const struct status *status)
{
	if (status->profile_since_ns <= status->earliest_ns)
		return 0;
	return MAX(status->profile_since_ns,
		   MIN(status->samples_since_ns,
		       roundup(status->profile_since_ns, status->meta.config.window_ns)));
}

/* Waits are cut at the time of the status, which is then read again. */
static struct interval added_interval(const struct profiles *profiles, const struct status *status,
				      struct interval interval)
{
	if (profiles->adding_waits)
		interval.to_ns = MIN(interval.to_ns, status->now_ns);
	return interval;
}

static int gather_part(struct part *part, void *context)
{
	const struct status *status = &part->source->status;
	struct profiles *profiles = context;
	struct interval *interval = &part->query.interval, asked, added;
	const __u64 from_ns = interval->from_ns;
	int err = profiles_use(profiles, part->source->reader, status, &part->query);

	if (err)
		return err;
	/*
	 * A comparison divides by time, so it skips the time that is partly overwritten. So do
	 * waits: long ones reach back into that time, and would seem to be all there was.
	 */
	if ((profiles->options->compare || profiles->adding_waits) &&
	    status->profile_since_ns > interval->from_ns)
		interval->from_ns = MAX(interval->from_ns, whole_since(status));
	asked = *interval;
	err = profiles_add_interval(profiles, status, interval);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", status->meta.name);
	added = added_interval(profiles, status, *interval);

	/* Read the status again, because the rings have moved on while they were being read. */
	err = source_refresh(part->source);
	if (err)
		return err;
	part->since_ns = status->profile_since_ns;
	err = profiles_cover(profiles, status, added, part->since_ns);
	if (err || part->source->quiet)
		return err;
	if (asked.from_ns > status->now_ns)
		log_warning("%s is still to come; give the date for an earlier day",
			    status_time(status, asked.from_ns).text);
	if (interval->from_ns != asked.from_ns || interval->to_ns != asked.to_ns)
		query_warn_of_widening(status);
	/* The caller warns of the time that was skipped. */
	if (!profiles->options->compare)
		interval->from_ns = MIN(interval->from_ns, from_ns);
	return 0;
}

/* A window's counts do not tell threads apart, so this reads only single samples. */
static int gather_threads(struct part *part, void *context)
{
	const struct status *status = &part->source->status;
	struct interval *interval = &part->query.interval;
	struct profiles *profiles = context;
	int err = profiles_use(profiles, part->source->reader, status, &part->query);

	if (err)
		return err;
	if (status->samples_since_ns > MAX(interval->from_ns, status->earliest_ns)) {
		interval->from_ns = MIN(status->samples_since_ns, interval->to_ns);
		if (!part->source->quiet)
			log_warning("only single samples have a thread id, and they reach back to %s; a larger --memory keeps more",
				    status_time(status, status->samples_since_ns).text);
	}
	err = profiles_add_singles(profiles, status, *interval);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", status->meta.name);
	*interval = added_interval(profiles, status, *interval);
	err = source_refresh(part->source);
	if (err)
		return err;
	part->since_ns = MIN(status->samples_since_ns, interval->to_ns);
	return profiles_cover(profiles, status, *interval, part->since_ns);
}

int source_gather_nothing(struct source *source, const struct selector *selector,
			  struct profiles *profiles)
{
	/* With its end, the interval would be refused as empty. */
	const struct selector start = { .from_ns = selector->from_ns, .event = selector->event };
	struct resolved_query query;
	int err = query_resolve(&start, &source->status, &query);

	if (err)
		return err;
	query.selector = selector;
	query.interval.to_ns = query.interval.from_ns;
	err = profiles_cover(profiles, &source->status, query.interval, 0);
	if (err)
		return err;
	return profiles_use(profiles, source->reader, &source->status, &query);
}

static int gather_event(struct source *source, const struct selector *selector,
			struct profiles *profiles)
{
	const bool by_thread =
		selector->tid_count || grouping_has_tid(&profiles->options->grouping);
	int err;

	source->reads_only_counts = !by_thread && !report_prefers_singles(profiles->options);
	err = source_each(source, selector, by_thread, by_thread ? gather_threads : gather_part,
			  profiles);
	source->reads_only_counts = false;
	if (err || profiles->selected || profiles->adding_base)
		return err;
	/* Even an empty profile must name its event. */
	return source_gather_nothing(source, selector, profiles);
}

/* Narrows the selector to the time for which this store of a monitor or snapshot is whole. */
static void narrow_to_store(const struct source *source, struct selector *selector)
{
	const struct status *status = &source->status;
	const __s64 since_ns =
		status_epoch_ns(status, MAX(whole_since(status), status->earliest_ns));

	if (source->snapshots.count > 1)
		return;
	if (!selector->to_ns && !status->snapshot &&
	    selector->from_ns < status_epoch_ns(status, status->now_ns))
		selector->to_ns = status_epoch_ns(status, status->now_ns);
	if (since_ns <= selector->from_ns || (selector->to_ns && since_ns >= selector->to_ns))
		return;
	if (selector->from_ns && !source->quiet)
		log_warning("the requested time is only partly retained: wall time is known from %s",
			    format_time(since_ns).text);
	selector->from_ns = since_ns;
}

/* These two leave the source at the waits' store, where they found it. */
static int gather_clock(struct source *source, struct selector *selector, struct profiles *profiles)
{
	const char *waits = selector->event;
	struct perfpin_event clock;
	int err = source_use_store(source, NULL);

	if (err)
		return err;
	err = query_find_clock(&source->status.meta, &clock);
	if (err)
		return err;
	narrow_to_store(source, selector);
	selector->event = clock.name;
	err = gather_event(source, selector, profiles);
	selector->event = waits;
	if (err)
		return err;
	return source_use_store(source, waits);
}

static int gather_wall(struct source *source, struct selector selector, struct profiles *profiles)
{
	const struct coverage *covered =
		profiles->adding_base ? &profiles->base_covered : &profiles->covered;
	struct resolved_query query;
	int err = query_resolve(&selector, &source->status, &query);

	if (err)
		return err;
	/* In a series of snapshots, only reading the waits tells since when they were recorded. */
	if (source->snapshots.count > 1) {
		err = gather_event(source, &selector, profiles);
		if (err || covered->from_ns >= covered->to_ns)
			return err;
		selector.from_ns = covered->from_ns;
		return gather_clock(source, &selector, profiles);
	}
	/* The clock comes first, because a ring that overtakes its reader makes it start afresh. */
	narrow_to_store(source, &selector);
	err = gather_clock(source, &selector, profiles);
	if (err)
		return err;
	return gather_event(source, &selector, profiles);
}

int source_gather(struct source *source, const struct selector *selector, struct profiles *profiles)
{
	if (profiles->options->wall)
		return gather_wall(source, *selector, profiles);
	return gather_event(source, selector, profiles);
}

int source_gather_base(struct source *source, struct selector *selector, struct profiles *profiles)
{
	__u64 weight = 0;
	int err;

	symbolizer_warn(profiles->symbolizer);
	profiles->adding_base = true;
	err = source_focus(source, selector);
	if (err)
		return err;
	err = source_gather(source, selector, profiles);
	symbolizer_use(profiles->symbolizer, NULL);
	if (err)
		return err;
	for_each_row(profile, profiles->of)
		weight += profile->root.base_total;
	if (!weight)
		log_warning("the base has no samples in this selection, so everything is new");
	return 0;
}
