// SPDX-License-Identifier: MIT
#include "export/profile.h"

#include "base/text.h"
#include "reader/reader.h"

int profile_init(struct profile *profile, const struct perfpin_meta *meta, const char *cache,
		 const struct query *query)
{
	*profile = (struct profile){ .query = query };
	return symbolizer_new(meta, cache, &profile->symbolizer);
}

static void release_node(void *node)
{
	free(((struct node *)node)->children);
}

static void drop_samples(struct profile *profile)
{
	release_node(&profile->root);
	dict_clear(&profile->nodes, release_node);
	dict_clear(&profile->processes, NULL);
	profile->root = (struct node){};
	profile->cut_samples = 0;
}

void profile_release(struct profile *profile)
{
	drop_samples(profile);
	free_symbolizer(&profile->symbolizer);
}

static void charge(struct cost *cost, const struct perfpin_entry *entry)
{
	cost->samples += entry->count;
	cost->weight += entry->weight;
}

static struct node *descend(struct profile *profile, struct node *parent,
			    const struct function *function, const struct perfpin_entry *entry)
{
	const void *key[] = { parent, function };
	struct node *node;
	bool created;

	if (!parent || !function)
		return NULL;
	node = dict_get(&profile->nodes, key, sizeof(key), sizeof(*node), &created);
	if (!node)
		return NULL;
	if (created) {
		if (grow_array(&parent->children, parent->child_count, sizeof(struct node *)))
			return NULL;
		parent->children[parent->child_count++] = node;
		node->function = function;
	}
	charge(&node->total, entry);
	return node;
}

static int add_entry(const struct perfpin_entry *entry, void *context)
{
	const __u64 process[] = { entry->pid, entry->process_start_ns };
	struct profile *profile = context;
	struct named_stack stack;
	struct node *node;
	int err;

	if (!query_selects(profile->query, entry))
		return 0;
	err = symbolizer_name_entry(profile->symbolizer, entry, &stack);
	if (err)
		return err;
	node = descend(profile, &profile->root,
		       symbolizer_name_comm(profile->symbolizer, entry->comm), entry);
	while (stack.depth)
		node = descend(profile, node, stack.functions[--stack.depth], entry);
	if (!node || !dict_get(&profile->processes, process, sizeof(process), 0, NULL))
		return -ENOMEM;
	charge(&node->self, entry);
	charge(&profile->root.total, entry);
	if (stack.cut)
		profile->cut_samples += entry->count;
	return 0;
}

int profile_add_windows(struct profile *profile, struct perfpin_reader *reader,
			struct interval interval)
{
	return perfpin_reader_counts(reader, interval.from_ns, interval.to_ns, add_entry, profile);
}

struct edges {
	struct profile *profile;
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
	return add_entry(entry, edges->profile);
}

/* recorded_ns is how far back the flight recorder reaches. -ESTALE if it turns out not to. */
static int add_interval(struct profile *profile, struct perfpin_reader *reader,
			const struct status *status, __u64 recorded_ns, struct interval *interval)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	__u64 window = status->meta.config.window_ns, from = interval->from_ns,
	      to = interval->to_ns;
	struct edges edges = { profile };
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
	return err ?: profile_add_windows(profile, reader, *windows);
}

int profile_add_interval(struct profile *profile, struct perfpin_reader *reader,
			 const struct status *status, struct interval *interval)
{
	int err = add_interval(profile, reader, status, status->samples_since_ns, interval);

	if (err != -ESTALE)
		return err;
	/* The writer has overtaken us. Whole windows last longer. */
	drop_samples(profile);
	return add_interval(profile, reader, status, FOREVER, interval);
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

void profile_finish(struct profile *profile, const struct status *status, struct interval interval,
		    __u64 since_ns)
{
	char sampling[ESCAPED_SIZE(sizeof(struct sampling))], partly[96] = "";
	__u64 samples = profile->root.total.samples;
	__u64 to = MIN(interval.to_ns, status->now_ns);
	__u64 from = MIN(MAX(interval.from_ns, since_ns), to);

	sort_children(&profile->root);
	if (since_ns > MAX(interval.from_ns, status->meta.started_ns))
		snprintf(partly, sizeof(partly), ", and what is left of earlier samples");
	snprintf(profile->title, sizeof(profile->title), "%.200s, %s to %s (%s)%s",
		 text_escape(sampling, describe_sampling(&status->meta.config).text),
		 status_time(status, from).text, status_time(status, to).text,
		 format_duration(to - from).text, partly);
	if (!samples)
		snprintf(profile->summary, sizeof(profile->summary), "no samples");
	else
		snprintf(profile->summary, sizeof(profile->summary),
			 "%llu sample%s from %zu process%s; %.1f%% of the stacks are truncated",
			 samples, samples == 1 ? "" : "s", profile->processes.count,
			 profile->processes.count == 1 ? "" : "es",
			 100.0 * (double)profile->cut_samples / (double)samples);
}
