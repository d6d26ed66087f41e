// SPDX-License-Identifier: MIT
/* Adds any interval to profiles: whole windows from the counts, and the rest sample by sample. */
#include "model/profile.h"
#include "query/waits.h"
#include "reader/reader.h"

int profiles_add_windows(struct profiles *profiles, struct interval interval)
{
	profiles->adding_singles = false;
	return perfpin_reader_counts(profiles->reader, interval.from_ns, interval.to_ns,
				     profiles_add_entry, profiles);
}

struct edges {
	struct profiles *profiles;
	struct interval all;
	struct interval windows;
};

static int add_edge_sample(const struct perfpin_entry *entry, void *context)
{
	const struct edges *edges = context;

	/* A snapshot's losses do no harm, because they are all before its samples_since_ns. */
	if (entry->lost)
		return !reader_snapshot(edges->profiles->reader) &&
				       entry->time_ns < edges->all.to_ns ?
			       -ESTALE :
			       0;
	if (!interval_holds(edges->all, entry->time_ns) ||
	    interval_holds(edges->windows, entry->time_ns))
		return 0;
	return profiles_add_entry(entry, edges->profiles);
}

static int add_count_of_waits(const struct perfpin_entry *entry, void *context)
{
	struct profiles *profiles = context;

	profiles->adding_singles = false;
	return profiles_add_entry(entry, profiles);
}

/* As in the counts, a wait is a sample in each window that it touches. */
static int add_part_of_wait(const struct perfpin_entry *entry, void *context)
{
	const struct interval span = wait_span(entry);
	struct profiles *profiles = context;
	struct perfpin_entry part = *entry;

	part.count = howmany(span.to_ns, profiles->window_ns) - span.from_ns / profiles->window_ns;
	profiles->adding_singles = true;
	return profiles_add_entry(&part, profiles);
}

static int note_lost_waits(const struct perfpin_entry *entry, void *context)
{
	struct profiles *profiles = context;

	if (!reader_snapshot(profiles->reader))
		profiles->of->lost_waits += entry->lost;
	return 0;
}

static int add_waits(const struct edges *edges, const struct status *status)
{
	return waits_scan(&(struct wait_scan){ .reader = edges->profiles->reader,
					       .status = status,
					       .all = edges->all,
					       .windows = edges->windows,
					       .context = edges->profiles,
					       .visit_count = add_count_of_waits,
					       .visit_part = add_part_of_wait,
					       .visit_loss = note_lost_waits });
}

/* Whether whole windows, too, should be read sample by sample. */
static bool prefers_singles(const struct profiles *profiles, __u64 from_ns, __u64 to_ns)
{
	const struct report_options *options = profiles->options;

	if (report_prefers_singles(options))
		return true;
	return !options->skips_stacks &&
	       symbolizer_needs_single_samples(profiles->symbolizer, from_ns, to_ns);
}

/* recorded_ns is how far back the flight recorder reaches. Returns -ESTALE if it no longer does. */
static int add_interval(struct profiles *profiles, const struct status *status, __u64 recorded_ns,
			struct interval *interval)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	__u64 window = status->meta.config.window_ns, from = interval->from_ns,
	      to = interval->to_ns;
	struct edges edges = { .profiles = profiles };
	struct interval *windows = &edges.windows;
	int err;

	/* An end of the interval that lies outside the monitor's life splits no window. */
	if (from <= status->earliest_ns)
		from = 0;
	if (to > status->now_ns || (status->snapshot && to == status->now_ns))
		to = FOREVER;
	windows->from_ns = roundup(from, window);
	windows->to_ns = to == FOREVER ? to : rounddown(to, window);

	if (from < windows->from_ns && recorded_ns > from) {
		windows->from_ns = from = rounddown(from, window);
		interval->from_ns = MAX(from, status->earliest_ns);
	}
	if (windows->to_ns < to &&
	    recorded_ns > MAX(MAX(from, windows->to_ns), status->earliest_ns))
		interval->to_ns = windows->to_ns = to = roundup(to, window);
	edges.all = (struct interval){ .from_ns = from, .to_ns = to };

	if (recorded_ns != FOREVER) {
		const __u64 whole_ns =
			recorded_ns > status->earliest_ns ? roundup(recorded_ns, window) : 0;
		const __u64 singles_from_ns = MIN(windows->to_ns, MAX(windows->from_ns, whole_ns));

		if (prefers_singles(profiles, singles_from_ns, windows->to_ns))
			windows->to_ns = singles_from_ns;
	}

	if (profiles->adding_waits)
		return add_waits(&edges, status);

	/* Read the flight recorder first, because it is overwritten sooner than the counts. */
	if (from < windows->from_ns || windows->to_ns < to) {
		__u64 first_edge = from < windows->from_ns ? from : windows->to_ns;

		profiles->adding_singles = true;
		err = perfpin_cursor_open(profiles->reader, first_edge, &cursor);
		if (err)
			return err;
		err = perfpin_cursor_read(cursor, add_edge_sample, &edges);
		if (err)
			return err;
	}
	return profiles_add_windows(profiles, *windows);
}

static void forget_base(struct node *node)
{
	node->base_self = node->base_total = 0;
	for (size_t i = 0; i < node->child_count; i++)
		forget_base(node->children[i]);
}

int profiles_add_interval(struct profiles *profiles, const struct status *status,
			  struct interval *interval)
{
	int err = add_interval(profiles, status, status->samples_since_ns, interval);

	if (err != -ESTALE)
		return err;
	/* The samples were overwritten while being read. Start again from whole windows. */
	if (profiles->adding_base)
		for_each_row(profile, profiles->of) {
			forget_base(&profile->root);
			profile->base_samples = 0;
		}
	else
		profiles_clear(profiles);
	return add_interval(profiles, status, FOREVER, interval);
}

static int add_single(const struct perfpin_entry *entry, void *context)
{
	return entry->lost ? 0 : add_edge_sample(entry, context);
}

int profiles_add_singles(struct profiles *profiles, const struct status *status,
			 struct interval interval)
{
	struct edges edges = { .profiles = profiles, .all = interval };
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	int err;

	if (profiles->adding_waits)
		return add_waits(&edges, status);
	err = perfpin_cursor_open(profiles->reader, interval.from_ns, &cursor);
	if (err)
		return err;
	profiles->adding_singles = true;
	return perfpin_cursor_read(cursor, add_single, &edges);
}
