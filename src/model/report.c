// SPDX-License-Identifier: MIT
#include "model/report.h"

#include "base/log.h"

static int gather_part(struct part *part, void *context)
{
	const struct status *status = &part->source->status;
	struct profiles *profiles = context;
	struct interval asked;
	int err = profiles_use(profiles, part->source->reader, status, &part->query);

	if (err)
		return err;
	/* What is left of earlier samples belongs to no time that it could be divided by. */
	if (profiles->compares &&
	    status->profile_since_ns > MAX(part->interval.from_ns, status->earliest_ns))
		part->interval.from_ns =
			MAX(status->profile_since_ns,
			    MIN(status->samples_since_ns,
				roundup(status->profile_since_ns, status->meta.config.window_ns)));
	asked = part->interval;
	err = profiles_add_interval(profiles, status, &part->interval);
	if (err)
		return log_errno(err, "cannot read monitor '%s'", status->meta.name);

	/* Again, because the rings have moved on while they were being read. */
	err = source_refresh(part->source);
	if (err)
		return err;
	part->since_ns = status->profile_since_ns;
	err = profiles_cover(profiles, status, part->interval, part->since_ns);
	if (err || part->source->quiet)
		return err;
	if (asked.from_ns > status->now_ns)
		log_warning("%s is still to come; give the date for an earlier day",
			    status_time(status, asked.from_ns).text);
	if (part->interval.from_ns != asked.from_ns || part->interval.to_ns != asked.to_ns)
		log_warning("single samples reach back only to %s, so the time is widened to whole windows of %s",
			    status_time(status, status->samples_since_ns).text,
			    format_duration(status->meta.config.window_ns).text);
	return 0;
}

int source_gather_nothing(struct source *source, struct query query, struct profiles *profiles)
{
	struct interval interval;
	int err;

	query_anchor(&query, &source->status);
	query.to_ns = 0;
	err = query_resolve(&query, &source->status, &interval);
	if (err)
		return err;
	interval.to_ns = interval.from_ns;
	return profiles_cover(profiles, &source->status, interval, 0) ?:
		       profiles_use(profiles, source->reader, &source->status, &query);
}

int source_gather(struct source *source, const struct query *query, struct profiles *profiles)
{
	int err = source_each(source, query, gather_part, profiles);

	/* An empty profile is still of some event. */
	return err || profiles->selected || profiles->adding_base ?
		       err :
		       source_gather_nothing(source, *query, profiles);
}
