// SPDX-License-Identifier: MIT
#include "query/time_slices.h"

static __u64 whole_since(const struct slicer *slicer, const struct snapshot_info *info)
{
	return slicer->of_singles ? info->of.samples_since_ns : info->of.from_ns;
}

/* Returns the first time from ns on at which every snapshot can be split. */
static __u64 next_edge(const struct slicer *slicer, const struct snapshot_info *info, __u64 ns)
{
	return slicer->of_singles ? ns : roundup(ns, info->of.window_ns);
}

static bool can_begin(const struct slicer *slicer, const struct snapshot_info *info, __u64 ns)
{
	return ns >= whole_since(slicer, info) && ns < info->usable_until_ns &&
	       (ns == info->of.from_ns || ns >= info->of.samples_since_ns ||
		ns == next_edge(slicer, info, ns));
}

/*
 * A snapshot gives up its last, partial window if a later one has more of it and cannot split it.
 */
static __u64 usable_until(const struct slicer *slicer, const struct snapshot_info *info)
{
	const __u64 to_ns = info->of.to_ns, edge_ns = rounddown(to_ns, info->of.window_ns);
	/* In other snapshots, the open window's counts were read a moment after to_ns. */
	const bool ends_sharply = snapshot_is_archived(info);
	bool is_overlapped = false;

	if (slicer->of_singles || to_ns == edge_ns)
		return to_ns;
	for (const struct snapshot_info *later = info + 1; later < slicer->end; later++) {
		if (ends_sharply && can_begin(slicer, later, to_ns))
			return to_ns;
		is_overlapped |= !later->is_corrupt && later->of.from_ns <= edge_ns;
	}
	if (!is_overlapped)
		return to_ns;
	return edge_ns > info->of.from_ns ? edge_ns : 0;
}

void slicer_begin(struct slicer *slicer)
{
	for (struct snapshot_info *info = slicer->end; info-- > slicer->first;)
		info->usable_until_ns = info->is_corrupt ? 0 : usable_until(slicer, info);
}

/* Returns the snapshot that can continue from at_ns, or else the one that begins next. */
static struct snapshot_info *choose(const struct slicer *slicer)
{
	struct snapshot_info *next = NULL;

	for (struct snapshot_info *info = slicer->first; info < slicer->end; info++) {
		if (can_begin(slicer, info, slicer->at_ns))
			return info;
		if (info->usable_until_ns > slicer->at_ns &&
		    (!next || whole_since(slicer, info) < whole_since(slicer, next)))
			next = info;
	}
	return next;
}

bool slicer_next(struct slicer *slicer, struct time_slice *ret)
{
	struct snapshot_info *info;
	__u64 begin_ns, end_ns;

	while (slicer->first < slicer->end && slicer->first->of.to_ns < slicer->at_ns)
		slicer->first++;
	while ((info = choose(slicer)) && !can_begin(slicer, info, slicer->at_ns) &&
	       whole_since(slicer, info) < slicer->at_ns)
		slicer->at_ns = next_edge(slicer, info, slicer->at_ns + 1);
	if (!info)
		return false;

	begin_ns = MAX(slicer->at_ns, whole_since(slicer, info));
	end_ns = info->usable_until_ns;
	for (const struct snapshot_info *sooner = slicer->first; sooner < info; sooner++) {
		__u64 edge_ns =
			next_edge(slicer, info, MAX(whole_since(slicer, sooner), begin_ns + 1));

		if (edge_ns < sooner->usable_until_ns)
			end_ns = MIN(end_ns, edge_ns);
	}
	*ret = (struct time_slice){ .info = info,
				    .interval = { .from_ns = TAKE(slicer->at_ns, end_ns),
						  .to_ns = end_ns } };
	return true;
}
