// SPDX-License-Identifier: MIT
#include "query/time_slices.h"

static __u64 whole_since(const struct division *division, const struct piece *piece)
{
	return division->of_singles ? piece->of.samples_since_ns : piece->of.from_ns;
}

/* The first time from ns on at which any piece can be cut. */
static __u64 next_edge(const struct division *division, const struct piece *piece, __u64 ns)
{
	return division->of_singles ? ns : roundup(ns, piece->of.window_ns);
}

static bool can_begin(const struct division *division, const struct piece *piece, __u64 ns)
{
	return ns >= whole_since(division, piece) && ns < piece->usable_until_ns &&
	       (ns == piece->of.from_ns || ns >= piece->of.samples_since_ns ||
		ns == next_edge(division, piece, ns));
}

/* A window that another piece has more of, but cannot split here, is left to that one. */
static __u64 usable_until(const struct division *division, const struct piece *piece)
{
	const __u64 to_ns = piece->of.to_ns, edge_ns = rounddown(to_ns, piece->of.window_ns);
	/* In any other, the open window's counts were read a moment after to_ns. */
	const bool ends_sharply = piece_is_of_windows(piece);
	bool is_overlapped = false;

	if (division->of_singles || to_ns == edge_ns)
		return to_ns;
	for (const struct piece *later = piece + 1; later < division->end; later++) {
		if (ends_sharply && can_begin(division, later, to_ns))
			return to_ns;
		is_overlapped |= !later->is_spoilt && later->of.from_ns <= edge_ns;
	}
	if (!is_overlapped)
		return to_ns;
	return edge_ns > piece->of.from_ns ? edge_ns : 0;
}

void division_begin(struct division *division)
{
	for (struct piece *piece = division->end; piece-- > division->first;)
		piece->usable_until_ns = piece->is_spoilt ? 0 : usable_until(division, piece);
}

/* The piece that can go on from at_ns; failing that, the next to begin. */
static struct piece *choose(const struct division *division)
{
	struct piece *next = NULL;

	for (struct piece *piece = division->first; piece < division->end; piece++) {
		if (can_begin(division, piece, division->at_ns))
			return piece;
		if (piece->usable_until_ns > division->at_ns &&
		    (!next || whole_since(division, piece) < whole_since(division, next)))
			next = piece;
	}
	return next;
}

bool division_next(struct division *division, struct share *ret)
{
	struct piece *piece;
	__u64 begin_ns, end_ns;

	while (division->first < division->end && division->first->of.to_ns < division->at_ns)
		division->first++;
	while ((piece = choose(division)) && !can_begin(division, piece, division->at_ns) &&
	       whole_since(division, piece) < division->at_ns)
		division->at_ns = next_edge(division, piece, division->at_ns + 1);
	if (!piece)
		return false;

	begin_ns = MAX(division->at_ns, whole_since(division, piece));
	end_ns = piece->usable_until_ns;
	for (const struct piece *sooner = division->first; sooner < piece; sooner++) {
		__u64 edge_ns = next_edge(division, piece,
					  MAX(whole_since(division, sooner), begin_ns + 1));

		if (edge_ns < sooner->usable_until_ns)
			end_ns = MIN(end_ns, edge_ns);
	}
	*ret = (struct share){ piece, { TAKE(division->at_ns, end_ns), end_ns } };
	return true;
}
