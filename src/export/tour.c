// SPDX-License-Identifier: MIT
/* Going through the parts of a source that a query reaches. */
#include "base/log.h"
#include "export/source.h"

struct tour {
	struct source *source;
	struct query query;
	int (*visit)(struct part *part, void *context);
	void *context;
	__u64 cut_ns; /* where the piece before handed over to this one, or 0 */

	/* Since the epoch. */
	__s64 whole_until_ns;
	__s64 first_gap[2];
	unsigned int gaps;
	unsigned int visited, of_other_events;
};

/* Two snapshots' clocks can differ a little, but what one says it has lost is exact. */
static void note_gap(struct tour *tour, __s64 until_ns, bool has_lost)
{
	if (until_ns > tour->whole_until_ns &&
	    (has_lost || (__u64)until_ns - tour->whole_until_ns > 100 * NSEC_PER_MSEC) &&
	    !tour->gaps++) {
		tour->first_gap[0] = tour->whole_until_ns;
		tour->first_gap[1] = until_ns;
	}
}

static int visit_piece(struct tour *tour, const struct piece *piece, const struct piece *next)
{
	AUTO(source_close) struct source own = { .quiet = true };
	bool is_open = piece == &tour->source->pieces.all[tour->source->last_piece];
	struct part part = { is_open ? tour->source : &own, tour->query };
	const struct status *status = &part.source->status;
	__u64 cut_ns = TAKE(tour->cut_ns, 0);
	int err = is_open ? 0 : source_open_piece(piece, &own);

	if (err)
		return piece->is_optional ? 0 : err;
	if (!query_find_event(&part.query, &status->meta))
		return -ENOMSG;
	err = query_resolve(&part.query, status, &part.interval);
	if (err)
		return err;
	if (next && pieces_overlap(piece, next)) {
		/* At a window's edge if they share one, where no single samples are needed. */
		tour->cut_ns = rounddown(piece->of.to_ns, status->meta.config.window_ns);
		if (tour->cut_ns < next->of.from_ns)
			tour->cut_ns = piece->of.to_ns;
		part.interval.to_ns = MIN(part.interval.to_ns, tour->cut_ns);
	}
	part.interval.from_ns = MAX(part.interval.from_ns, cut_ns);
	if (part.interval.from_ns >= part.interval.to_ns)
		return 0;
	err = tour->visit(&part, tour->context);
	if (err)
		return err;
	tour->visited++;
	if (!tour->whole_until_ns)
		tour->whole_until_ns = status_epoch_ns(status, status->earliest_ns);
	note_gap(tour, status_epoch_ns(status, MIN(part.since_ns, part.interval.to_ns)),
		 piece->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS);
	tour->whole_until_ns = MAX(tour->whole_until_ns, piece_end(piece));
	return 0;
}

static bool is_reached(const struct query *query, const struct piece *piece)
{
	__s64 begin_ns = (__s64)(piece->of.from_ns + piece->of.epoch_offset_ns);

	return piece_end(piece) > query->from_ns && (!query->to_ns || begin_ns < query->to_ns ||
						     piece->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS);
}

int source_focus(struct source *source, struct query *query)
{
	struct pieces *pieces = &source->pieces;
	int err = 0;

	query_anchor(query, &source->status);
	while (!err && pieces->count > 1) {
		const struct perfpin_snapshot latest = pieces->all[source->last_piece].of;
		const bool has_event = query_find_event(query, &source->status.meta);
		size_t kept = 0;

		if (has_event && is_reached(query, &pieces->all[source->last_piece]))
			break;
		for (size_t i = 0; i < pieces->count; i++)
			kept += is_reached(query, &pieces->all[i]) &&
				(has_event || !same_monitor(&pieces->all[i].of, &latest));
		for (size_t i = pieces->count; kept && i--;)
			if (!is_reached(query, &pieces->all[i]) ||
			    (!has_event && same_monitor(&pieces->all[i].of, &latest)))
				pieces_remove(pieces, i);
		if (!kept)
			break;
		err = source_open_latest(source);
	}
	return err;
}

int source_each(struct source *source, const struct query *query,
		int (*visit)(struct part *part, void *context), void *context)
{
	const struct piece *pieces = source->pieces.all, *end;
	struct part part = { source, *query };
	struct tour tour = { source, .visit = visit, .context = context };
	int err = query_resolve(&part.query, &source->status, &part.interval);

	if (err)
		return err;
	if (!source->pieces.count) {
		err = visit(&part, context);
		if (!err && !source->quiet)
			query_warn_of_gaps(&source->status, part.interval, part.since_ns);
		return err;
	}
	end = pieces + source->pieces.count;
	tour.query = part.query;
	tour.whole_until_ns = tour.query.from_ns;
	for (const struct piece *piece = pieces; !err && piece < end; piece++) {
		const bool has_next = piece + 1 < end && is_reached(&tour.query, piece + 1);

		if (is_reached(&tour.query, piece))
			err = visit_piece(&tour, piece, has_next ? piece + 1 : NULL);
		if (err == -ENOMSG)
			tour.of_other_events += TAKE(err, 0) != 0;
	}
	if (!err && tour.of_other_events && !tour.visited)
		return log_error(-EINVAL, "%s is of other events; give snapshots of the same one",
				 pieces->path);
	if (!err && tour.of_other_events && !source->quiet)
		log_warning("%u of the snapshots are of other events, and are left out; select those with -e",
			    tour.of_other_events);
	if (!err && tour.gaps && !source->quiet)
		log_warning("the snapshots have %u gap%s, the first from %s to %s", tour.gaps,
			    tour.gaps == 1 ? "" : "s", format_time(tour.first_gap[0]).text,
			    format_time(tour.first_gap[1]).text);
	return err;
}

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
	profiles_cover(profiles, status, part->interval, part->since_ns);
	if (part->source->quiet)
		return 0;
	if (asked.from_ns > status->now_ns)
		log_warning("%s is still to come; give the date for an earlier day",
			    status_time(status, asked.from_ns).text);
	if (part->interval.from_ns != asked.from_ns || part->interval.to_ns != asked.to_ns)
		log_warning("single samples reach back only to %s, so the time is widened to whole windows of %s",
			    status_time(status, status->samples_since_ns).text,
			    format_duration(status->meta.config.window_ns).text);
	return 0;
}

int source_gather(struct source *source, const struct query *query, struct profiles *profiles)
{
	return source_each(source, query, gather_part, profiles);
}
