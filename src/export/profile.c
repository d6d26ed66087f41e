// SPDX-License-Identifier: MIT
#include "export/profile.h"

#include "base/log.h"
#include "export/derived.h"
#include "reader/reader.h"

int profiles_init(struct profiles *profiles, const struct perfpin_meta *meta,
		  const struct query *query)
{
	*profiles = (struct profiles){ .meta = meta,
				       .grouping = query->grouping,
				       .compares = query->naming.by_name,
				       .counters = meta->layout.counters,
				       .count = meta->layout.events };
	return symbolizer_new(&query->naming, &profiles->symbolizer) ? log_oom() : 0;
}

int profiles_use(struct profiles *profiles, struct perfpin_reader *reader,
		 const struct status *status, const struct query *query)
{
	const struct perfpin_config *ours = &profiles->meta->config, *theirs = &status->meta.config;
	__u32 shared = 0;

	symbolizer_use(profiles->symbolizer, reader);
	profiles->reader = reader;
	profiles->query = *query;
	profiles->window_ns = theirs->window_ns;
	profiles->epoch_offset_ns = status->epoch_offset_ns;
	profiles->same_counters = status->meta.layout.counters == profiles->counters;
	for (__u32 i = 0; i < profiles->counters; i++)
		profiles->same_counters &= streq(ours->counters[i].name, theirs->counters[i].name);

	for (__u32 event = 0; event < status->meta.layout.events; event++) {
		profiles->of_event[event] = NULL;
		for (__u32 i = 0; i < profiles->count && query_selects_event(query, event); i++) {
			if (streq(ours->events[i].name, theirs->events[event].name)) {
				profiles->of_event[event] = &profiles->of[i];
				shared |= 1U << i;
			}
		}
	}
	if (!shared)
		return -ENOMSG;
	/* What the base lacks cannot be compared. */
	profiles->selected =
		profiles->adding_base ? profiles->selected & shared : profiles->selected | shared;
	return 0;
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
	profiles->covered = (struct coverage){};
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

static void charge_total(const struct profiles *profiles, struct node *node,
			 const struct perfpin_entry *entry)
{
	if (profiles->adding_base)
		node->base_total += entry->weight;
	else
		charge(&node->total, entry);
}

static struct node *descend(struct profiles *profiles, struct node *parent,
			    const struct function *function, const struct perfpin_entry *entry)
{
	const void *key[] = { parent, function };
	struct node *node;
	bool created;

	if (!parent || !function)
		return NULL;
	node = dict_get(&profiles->of_event[entry->event]->nodes, key, sizeof(key),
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
	charge_total(profiles, node, entry);
	return node;
}

static struct window *window_of(struct profiles *profiles, const struct perfpin_entry *entry)
{
	struct profile *profile = profiles->of_event[entry->event];
	__s64 start_ns =
		(__s64)(rounddown(entry->time_ns, profiles->window_ns) + profiles->epoch_offset_ns);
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

static int charge_leaf(struct profiles *profiles, struct node *node,
		       const struct perfpin_entry *entry, bool cut)
{
	const __u64 process[] = { entry->pid, entry->process_start_ns };
	struct profile *profile = profiles->of_event[entry->event];
	struct window *window;

	if (profiles->adding_base) {
		node->base_self += entry->weight;
		return 0;
	}
	window = window_of(profiles, entry);
	if (!window || !dict_get(&profile->processes, process, sizeof(process), 0, NULL))
		return -ENOMEM;
	charge(&node->self, entry);
	charge(&window->cost, entry);
	if (cut)
		profile->cut_samples += entry->count;
	if (entry->user.end == PERFPIN_END_WAITING)
		profile->waiting_samples += entry->count;
	if (entry->charged && profiles->same_counters) {
		profile->charged_samples += entry->charged;
		tallies_add(node->tallies, entry->counters, profiles->counters);
		tallies_add(window->tallies, entry->counters, profiles->counters);
	}
	return 0;
}

int profiles_add_entry(const struct perfpin_entry *entry, void *context)
{
	struct profiles *profiles = context;
	struct profile *profile = profiles->of_event[entry->event];
	char buffer[PERFPIN_CGROUP_NAME_SIZE];
	struct named_stack stack;
	struct node *node;
	int err;

	if (!profile || !query_selects(&profiles->query, entry))
		return 0;
	err = symbolizer_name_entry(profiles->symbolizer, entry, &stack);
	if (err)
		return err;
	node = &profile->root;
	charge_total(profiles, node, entry);
	for (size_t level = 0; level < grouping_levels(&profiles->grouping); level++) {
		const char *name = grouping_value(&profiles->grouping, level, entry, buffer);

		node = descend(profiles, node, symbolizer_name_group(profiles->symbolizer, name),
			       entry);
	}
	while (stack.depth)
		node = descend(profiles, node, stack.functions[--stack.depth], entry);
	return node ? charge_leaf(profiles, node, entry, stack.cut) : -ENOMEM;
}

int profiles_add_windows(struct profiles *profiles, struct interval interval)
{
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

	/* What a snapshot has lost is before its samples_since_ns. */
	if (entry->lost)
		return !edges->profiles->reader->snapshot && entry->time_ns < edges->all.to_ns ?
			       -ESTALE :
			       0;
	if (!interval_holds(edges->all, entry->time_ns) ||
	    interval_holds(edges->windows, entry->time_ns))
		return 0;
	return profiles_add_entry(entry, edges->profiles);
}

/* recorded_ns is how far back the flight recorder reaches. -ESTALE if it turns out not to. */
static int add_interval(struct profiles *profiles, const struct status *status, __u64 recorded_ns,
			struct interval *interval)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	__u64 window = status->meta.config.window_ns, from = interval->from_ns,
	      to = interval->to_ns;
	struct edges edges = { profiles };
	struct interval *windows = &edges.windows;
	int err = 0;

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
	edges.all = (struct interval){ from, to };

	/* The recorder first, because it is the sooner overwritten. */
	if (from < windows->from_ns || windows->to_ns < to) {
		__u64 first_edge = from < windows->from_ns ? from : windows->to_ns;

		err = perfpin_cursor_open(profiles->reader, first_edge, &cursor);
		err = err ?: perfpin_cursor_read(cursor, add_edge_sample, &edges);
	}
	return err ?: profiles_add_windows(profiles, *windows);
}

int profiles_add_interval(struct profiles *profiles, const struct status *status,
			  struct interval *interval)
{
	int err = add_interval(profiles, status, status->samples_since_ns, interval);

	if (err != -ESTALE)
		return err;
	/* The writer has overtaken us. Whole windows last longer. */
	profiles_clear(profiles);
	return add_interval(profiles, status, FOREVER, interval);
}
