// SPDX-License-Identifier: MIT
/* Going through the parts of a source that a query reaches. */
#include "base/log.h"
#include "query/source.h"
#include "query/time_slices.h"

struct tour {
	struct source *source;
	struct query query;
	int (*visit)(struct part *part, void *context);
	void *context;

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

static __s64 piece_begin(const struct piece *piece)
{
	return (__s64)(piece->of.from_ns + piece->of.epoch_offset_ns);
}

static bool is_reached(const struct query *query, const struct piece *piece)
{
	return piece_end(piece) > query->from_ns &&
	       (!query->to_ns || piece_begin(piece) < query->to_ns ||
		piece->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS);
}

static int visit_share(struct tour *tour, const struct share *share)
{
	AUTO(source_close) struct source own = { .quiet = true };
	struct piece *piece = share->piece;
	bool is_open = piece == &tour->source->pieces.all[tour->source->last_piece];
	struct part part = { is_open ? tour->source : &own, tour->query };
	const struct status *status = &part.source->status;
	int err = is_open ? 0 : source_open_piece(piece, &own);

	piece->is_spoilt = err;
	if (err)
		return piece->is_optional ? 0 : err;
	if (!query_find_event(&part.query, &status->meta))
		return -ENOMSG;
	err = query_resolve(&part.query, status, &part.interval);
	if (err)
		return err;
	part.interval.from_ns = MAX(part.interval.from_ns, share->interval.from_ns);
	if (share->interval.to_ns < piece->of.to_ns)
		part.interval.to_ns = MIN(part.interval.to_ns, share->interval.to_ns);
	if (part.interval.from_ns >= part.interval.to_ns)
		return 0;
	err = tour->visit(&part, tour->context);
	if (err)
		return err;
	tour->visited++;
	if (!tour->whole_until_ns)
		tour->whole_until_ns = status_epoch_ns(status, status->earliest_ns);
	part.since_ns = MAX(part.since_ns, share->interval.from_ns);
	note_gap(tour, status_epoch_ns(status, MIN(part.since_ns, part.interval.to_ns)),
		 piece->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS);
	tour->whole_until_ns =
		MAX(tour->whole_until_ns, status_epoch_ns(status, share->interval.to_ns));
	return 0;
}

static int visit_series(struct tour *tour, struct piece *first, struct piece *end)
{
	struct division division = { first, end, tour->query.skips_counts };
	struct share share;
	int err = 0;

	division_begin(&division);
	while (!err && division_next(&division, &share)) {
		if (is_reached(&tour->query, share.piece))
			err = visit_share(tour, &share);
		if (err == -ENOMSG)
			tour->of_other_events += TAKE(err, 0) != 0;
		if (share.piece->is_spoilt) {
			division.at_ns = share.interval.from_ns;
			division_begin(&division);
		}
	}
	return err;
}

static void warn_of_gaps(struct tour *tour)
{
	const struct pieces *pieces = &tour->source->pieces;
	__s64 begin_ns = INT64_MAX, end_ns = 0;

	if (tour->of_other_events)
		log_warning("%u of the snapshots are of other events, and are left out; select those with -e",
			    tour->of_other_events);
	for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count;
	     piece++) {
		begin_ns = MIN(begin_ns, piece_begin(piece));
		end_ns = MAX(end_ns, piece_end(piece));
	}
	note_gap(tour, tour->query.to_ns, false);
	if (!tour->visited)
		log_warning("the requested time is in none of the snapshots, which are from %s to %s",
			    format_time(begin_ns).text, format_time(end_ns).text);
	else if (tour->gaps)
		log_warning("the snapshots have %u gap%s, the first from %s to %s", tour->gaps,
			    tour->gaps == 1 ? "" : "s", format_time(tour->first_gap[0]).text,
			    format_time(tour->first_gap[1]).text);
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
	struct piece *pieces = source->pieces.all, *end;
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
	for (struct piece *first = pieces, *next = first; !err && first < end; first = next) {
		while (next < end && same_series(first, next))
			next++;
		err = visit_series(&tour, first, next);
	}
	if (!err && tour.of_other_events && !tour.visited)
		return log_error(-EINVAL, "%s is of other events; give snapshots of the same one",
				 pieces->path);
	if (!err && !source->quiet)
		warn_of_gaps(&tour);
	return err;
}
