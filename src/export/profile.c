// SPDX-License-Identifier: MIT
#include "export/profile.h"

#include "base/text.h"
#include "export/derived.h"
#include "reader/reader.h"

int profiles_init(struct profiles *profiles, const struct perfpin_meta *meta, const char *cache,
		  const struct query *query)
{
	*profiles = (struct profiles){ .query = query,
				       .window_ns = meta->config.window_ns,
				       .counters = meta->layout.counters,
				       .count = meta->layout.events };
	return symbolizer_new(meta, cache, &profiles->symbolizer);
}

static void release_node(void *node)
{
	free(((struct node *)node)->children);
}

void profiles_clear(struct profiles *profiles)
{
	for_each_row(profile, profiles->of) {
		release_node(&profile->root);
		dict_clear(&profile->nodes, release_node);
		dict_clear(&profile->processes, NULL);
		dict_clear(&profile->windows_by_start, NULL);
		free(profile->windows);
		*profile = (struct profile){};
	}
}

void profiles_release(struct profiles *profiles)
{
	profiles_clear(profiles);
	free_symbolizer(&profiles->symbolizer);
}

static void charge(struct cost *cost, const struct perfpin_entry *entry)
{
	cost->samples += entry->count;
	cost->weight += entry->weight;
}

static struct node *descend(struct profiles *profiles, struct node *parent,
			    const struct function *function, const struct perfpin_entry *entry)
{
	const void *key[] = { parent, function };
	struct node *node;
	bool created;

	if (!parent || !function)
		return NULL;
	node = dict_get(&profiles->of[entry->event].nodes, key, sizeof(key),
			sizeof(*node) + profiles->counters * sizeof(*node->tallies), &created);
	if (!node)
		return NULL;
	if (created) {
		if (grow_array(&parent->children, parent->child_count, sizeof(struct node *)))
			return NULL;
		parent->children[parent->child_count++] = node;
		node->function = function;
		node->tallies = (struct perfpin_tally *)(node + 1);
	}
	charge(&node->total, entry);
	return node;
}

static struct window *window_of(struct profiles *profiles, const struct perfpin_entry *entry)
{
	struct profile *profile = &profiles->of[entry->event];
	__u64 start_ns = rounddown(entry->time_ns, profiles->window_ns);
	bool created;
	struct window *window =
		dict_get(&profile->windows_by_start, &start_ns, sizeof(start_ns),
			 sizeof(*window) + profiles->counters * sizeof(*window->tallies), &created);

	if (!window || !created)
		return window;
	if (grow_array(&profile->windows, profile->window_count, sizeof(struct window *)))
		return NULL;
	window->start_ns = start_ns;
	return profile->windows[profile->window_count++] = window;
}

static int add_entry(const struct perfpin_entry *entry, void *context)
{
	const __u64 process[] = { entry->pid, entry->process_start_ns };
	struct profiles *profiles = context;
	struct profile *profile = &profiles->of[entry->event];
	const struct grouping *grouping = &profiles->query->grouping;
	char buffer[PERFPIN_CGROUP_NAME_SIZE];
	struct node *node = &profile->root;
	struct named_stack stack;
	struct window *window;
	int err;

	if (!query_selects(profiles->query, entry))
		return 0;
	err = symbolizer_name_entry(profiles->symbolizer, entry, &stack);
	if (err)
		return err;
	for (size_t level = 0; level < grouping_levels(grouping); level++) {
		const char *name = grouping_value(grouping, level, entry, buffer);

		node = descend(profiles, node, symbolizer_name_group(profiles->symbolizer, name),
			       entry);
	}
	while (stack.depth)
		node = descend(profiles, node, stack.functions[--stack.depth], entry);
	window = window_of(profiles, entry);
	if (!node || !window || !dict_get(&profile->processes, process, sizeof(process), 0, NULL))
		return -ENOMEM;
	charge(&node->self, entry);
	charge(&profile->root.total, entry);
	charge(&window->cost, entry);
	if (stack.cut)
		profile->cut_samples += entry->count;
	if (entry->charged) {
		profile->charged_samples += entry->charged;
		tallies_add(node->tallies, entry->counters, profiles->counters);
		tallies_add(window->tallies, entry->counters, profiles->counters);
	}
	return 0;
}

int profiles_add_windows(struct profiles *profiles, struct perfpin_reader *reader,
			 struct interval interval)
{
	return perfpin_reader_counts(reader, interval.from_ns, interval.to_ns, add_entry, profiles);
}

struct edges {
	struct profiles *profiles;
	struct interval all;
	struct interval windows;
};

static bool holds(struct interval interval, __u64 ns)
{
	return ns >= interval.from_ns && ns < interval.to_ns;
}

static int add_edge_sample(const struct perfpin_entry *entry, void *context)
{
	const struct edges *edges = context;

	if (entry->lost)
		return entry->time_ns < edges->all.to_ns ? -ESTALE : 0;
	if (!holds(edges->all, entry->time_ns) || holds(edges->windows, entry->time_ns))
		return 0;
	return add_entry(entry, edges->profiles);
}

/* recorded_ns is how far back the flight recorder reaches. -ESTALE if it turns out not to. */
static int add_interval(struct profiles *profiles, struct perfpin_reader *reader,
			const struct status *status, __u64 recorded_ns, struct interval *interval)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	__u64 window = status->meta.config.window_ns, from = interval->from_ns,
	      to = interval->to_ns;
	struct edges edges = { profiles };
	struct interval *windows = &edges.windows;
	int err = 0;

	/* An end of the interval that lies outside the monitor's life splits no window. */
	if (from <= status->meta.started_ns)
		from = 0;
	if (to > status->now_ns)
		to = FOREVER;
	windows->from_ns = roundup(from, window);
	windows->to_ns = to == FOREVER ? to : rounddown(to, window);

	if (from < windows->from_ns && recorded_ns > from) {
		windows->from_ns = from = rounddown(from, window);
		interval->from_ns = MAX(from, status->meta.started_ns);
	}
	if (windows->to_ns < to &&
	    recorded_ns > MAX(MAX(from, windows->to_ns), status->meta.started_ns))
		interval->to_ns = windows->to_ns = to = roundup(to, window);
	edges.all = (struct interval){ from, to };

	/* The recorder first, because it is the sooner overwritten. */
	if (from < windows->from_ns || windows->to_ns < to) {
		__u64 first_edge = from < windows->from_ns ? from : windows->to_ns;

		err = perfpin_cursor_open(reader, first_edge, &cursor);
		err = err ?: perfpin_cursor_read(cursor, add_edge_sample, &edges);
	}
	return err ?: profiles_add_windows(profiles, reader, *windows);
}

int profiles_add_interval(struct profiles *profiles, struct perfpin_reader *reader,
			  const struct status *status, struct interval *interval)
{
	int err = add_interval(profiles, reader, status, status->samples_since_ns, interval);

	if (err != -ESTALE)
		return err;
	/* The writer has overtaken us. Whole windows last longer. */
	profiles_clear(profiles);
	return add_interval(profiles, reader, status, FOREVER, interval);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *const *a = left, *const *b = right;

	return function_compare((*a)->function, (*b)->function);
}

static void sort_children(struct node *node)
{
	if (node->child_count > 1)
		qsort(node->children, node->child_count, sizeof(struct node *), compare_nodes);
	for (size_t i = 0; i < node->child_count; i++)
		sort_children(node->children[i]);
}

static int compare_windows(const void *left, const void *right)
{
	const struct window *const *a = left, *const *b = right;

	return COMPARE((*a)->start_ns, (*b)->start_ns);
}

static void summarize(struct profile *profile, bool has_counters)
{
	__u64 samples = profile->root.total.samples;
	char charged[96] = "";

	if (!samples) {
		snprintf(profile->summary, sizeof(profile->summary), "no samples");
		return;
	}
	if (has_counters)
		snprintf(charged, sizeof(charged),
			 "; counters are of the %.1f%% that span no other task and no upgrade",
			 100.0 * (double)profile->charged_samples / (double)samples);
	snprintf(profile->summary, sizeof(profile->summary),
		 "%llu sample%s from %zu process%s; %.1f%% of the stacks are truncated%s", samples,
		 samples == 1 ? "" : "s", profile->processes.count,
		 profile->processes.count == 1 ? "" : "es",
		 100.0 * (double)profile->cut_samples / (double)samples, charged);
}

void profiles_finish(struct profiles *profiles, const struct status *status,
		     struct interval interval, __u64 since_ns)
{
	const struct perfpin_config *config = &status->meta.config;
	bool partly = since_ns > MAX(interval.from_ns, status->meta.started_ns);
	__u64 to = MIN(interval.to_ns, status->now_ns);
	__u64 from = MIN(MAX(interval.from_ns, since_ns), to);
	char sampling[ESCAPED_SIZE(sizeof(struct event_sampling))];

	for (__u32 event = 0; event < profiles->count; event++) {
		struct profile *profile = &profiles->of[event];

		profile->symbolizer = profiles->symbolizer;
		profile->status = status;
		profile->grouping = &profiles->query->grouping;
		sort_children(&profile->root);
		if (profile->window_count)
			qsort(profile->windows, profile->window_count, sizeof(struct window *),
			      compare_windows);
		snprintf(profile->title, sizeof(profile->title), "%s, %s to %s (%s)%s",
			 text_escape(sampling, describe_event(&config->events[event], config).text),
			 status_time(status, from).text, status_time(status, to).text,
			 format_duration(to - from).text,
			 partly ? ", and what is left of earlier samples" : "");
		summarize(profile, profiles->counters);
	}
}
