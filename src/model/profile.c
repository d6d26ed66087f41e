// SPDX-License-Identifier: MIT
#include "model/profile.h"

#include <perfpin/growth.h>

#include "base/log.h"
#include "model/derived.h"
#include "query/waits.h"
#include "reader/reader.h"

static int define_wall_event(struct profiles *profiles)
{
	struct perfpin_meta *meta = profiles->wall_meta = malloc(sizeof(*meta));

	if (!meta)
		return -ENOMEM;
	*meta = *profiles->meta;
	meta->config.rate = (struct perfpin_rate){};
	meta->config.events[0] =
		(struct perfpin_event){ .name = WALL_EVENT, .kind = PERFPIN_EVENT_CLOCK };
	profiles->meta = meta;
	profiles->count = 1;
	profiles->counters = meta->layout.counters = 0;
	return 0;
}

int profiles_init(struct profiles *profiles, const struct perfpin_meta *meta,
		  const struct report_options *options)
{
	struct symbol_options symbols = options->symbols;

	/* A function keeps its name from one build to the next, but not its file. */
	symbols.by_name = options->compare;
	symbols.merges_unnamed = true;
	*profiles = (struct profiles){ .meta = meta,
				       .options = options,
				       .counters = meta->layout.counters,
				       .count = meta->layout.events };
	if (grouping_check(&options->grouping, &meta->config))
		return -EUSAGE;
	if (symbolizer_new(&symbols, &profiles->symbolizer))
		return log_oom();
	if (options->wall && define_wall_event(profiles))
		return log_oom();
	return frame_filter_init(&profiles->filter, options->focus, options->ignore);
}

int profiles_use(struct profiles *profiles, struct perfpin_reader *reader,
		 const struct status *status, const struct resolved_query *query)
{
	symbolizer_use(profiles->symbolizer, reader);
	return profiles_use_store(profiles, reader, status, query);
}

int profiles_use_store(struct profiles *profiles, struct perfpin_reader *reader,
		       const struct status *status, const struct resolved_query *query)
{
	const struct perfpin_config *ours = &profiles->meta->config, *theirs = &status->meta.config;
	__u32 shared = 0;

	/* More names of containers may have been learnt. */
	dict_clear(&profiles->cgroup_groups, NULL);
	profiles->reader = reader;
	profiles->adding_waits = status->store == PERFPIN_STORE_WAITS;
	profiles->query = *query;
	profiles->window_ns = theirs->window_ns;
	profiles->epoch_offset_ns = status->epoch_offset_ns;
	profiles->same_counters = status->meta.layout.counters == profiles->counters;
	for (__u32 i = 0; i < profiles->counters; i++)
		profiles->same_counters &= streq(ours->counters[i].name, theirs->counters[i].name);

	for (__u32 event = 0; event < status->meta.layout.events; event++) {
		profiles->of_event[event] = NULL;
		for (__u32 i = 0; i < profiles->count && query_selects_event(query, event); i++) {
			if (profiles->options->wall ||
			    streq(ours->events[i].name, theirs->events[event].name)) {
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

void profiles_clear(struct profiles *profiles)
{
	for_each_row(profile, profiles->of) {
		arena_clear(&profile->tree);
		pair_map_clear(&profile->later_children);
		stack_table_clear(&profile->stacks);
		dict_clear(&profile->processes, NULL);
		dict_clear(&profile->windows_by_start, NULL);
		free(profile->windows);
		free(profile->entries);
		*profile = (struct profile){};
	}
	free(profiles->covered.spans);
	profiles->covered = (struct coverage){};
	profiles->visited_samples = 0;
	dict_clear(&profiles->wait_rules, NULL);
	dict_clear(&profiles->cgroup_groups, NULL);
}

void profiles_release(struct profiles *profiles)
{
	profiles_clear(profiles);
	free(TAKE_PTR(profiles->base_covered.spans));
	frame_filter_release(&profiles->filter);
	free(TAKE_PTR(profiles->wall_meta));
	free_symbolizer(&profiles->symbolizer);
}

static struct window *window_of(struct profiles *profiles, const struct perfpin_entry *entry)
{
	struct profile *profile = profiles->of_event[entry->event];
	const __u64 whole_ns = profiles->window_ns, within_ns = entry->time_ns % whole_ns;
	const __u64 step_ns =
		profiles->adding_singles ? profiles->options->step_ns ?: whole_ns : whole_ns;
	const __u64 offset_ns = rounddown(within_ns, step_ns);
	__s64 start_ns =
		(__s64)(entry->time_ns - within_ns + offset_ns + profiles->epoch_offset_ns);
	bool created;
	struct window *window =
		dict_get(&profile->windows_by_start, &start_ns, sizeof(start_ns),
			 sizeof(*window) + profiles->counters * sizeof(*window->tallies), &created);

	if (!window || !created)
		return window;
	if (grow_array(&profile->windows, profile->window_count, sizeof(struct window *)))
		return NULL;
	window->start_ns = start_ns;
	window->duration_ns = MIN(step_ns, whole_ns - offset_ns);
	return profile->windows[profile->window_count++] = window;
}

static int keep_entry(struct profiles *profiles, const struct node *leaf,
		      const struct perfpin_entry *entry)
{
	struct profile *profile = profiles->of_event[entry->event];

	if (grow_array(&profile->entries, profile->entry_count, sizeof(*profile->entries)))
		return -ENOMEM;
	profile->entries[profile->entry_count++] = (struct timed_entry){
		.time_ns = (__s64)(entry->time_ns + profiles->epoch_offset_ns),
		.leaf = leaf,
		.cost = { .samples = entry->count, .weight = entry->weight },
		.pid = entry->pid,
		.tid = entry->tid,
		.is_single = profiles->adding_singles,
	};
	return 0;
}

static int charge_window(const struct perfpin_entry *entry, void *context)
{
	struct profiles *profiles = context;
	struct window *window = window_of(profiles, entry);

	if (!window)
		return -ENOMEM;
	cost_add(&window->cost, entry);
	if (entry->charged && profiles->same_counters)
		tallies_add(window->tallies, entry->counters, profiles->counters);
	return 0;
}

/* A single wait can span many windows, and is a sample in each. */
static int charge_windows(struct profiles *profiles, const struct perfpin_entry *entry)
{
	struct perfpin_entry wait;

	if (!profiles->adding_waits || !profiles->adding_singles)
		return charge_window(entry, profiles);
	wait = *entry;
	wait.count = 1;
	return wait_each_step(&wait, profiles->window_ns,
			      profiles->options->step_ns ?: profiles->window_ns, charge_window,
			      profiles);
}

static int charge_leaf(struct profiles *profiles, struct node *node,
		       const struct perfpin_entry *entry, bool cut)
{
	const __u64 process[] = { entry->pid, entry->process_start_ns };
	struct profile *profile = profiles->of_event[entry->event];

	if (profiles->adding_base) {
		node->base_self += entry->weight;
		profile->base_samples += entry->count;
		return 0;
	}
	if (charge_windows(profiles, entry) ||
	    !dict_get(&profile->processes, process, sizeof(process), 0, NULL))
		return -ENOMEM;
	cost_add(&node->self, entry);
	runtime_shares_add(&profile->runtimes, entry);
	if (cut || entry->user.end == PERFPIN_END_GUESSED)
		profile->incomplete_samples += entry->count;
	if (stack_lacks_table(&entry->user))
		profile->waiting_samples += entry->count;
	if (entry->charged && profiles->same_counters) {
		profile->charged_samples += entry->charged;
		tallies_add(node->tallies, entry->counters, profiles->counters);
	}
	return profiles->options->keeps_entries ? keep_entry(profiles, node, entry) : 0;
}

/* Pid 0 is the idle task. A softirq that interrupts it is real work, such as receiving packets. */
static bool is_idle_time(const struct profiles *profiles, const struct perfpin_entry *entry,
			 const struct named_stack *stack)
{
	const size_t event = profiles->of_event[entry->event] - profiles->of;

	if (entry->pid || profiles->adding_waits ||
	    profiles->meta->config.events[event].kind != PERFPIN_EVENT_CLOCK)
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		if (streq(stack->functions[i]->name, "handle_softirqs") ||
		    streq(stack->functions[i]->name, "__do_softirq"))
			return false;
	return true;
}

static struct wait_verdict judge_wait(struct profiles *profiles, const struct perfpin_entry *entry,
				      const struct named_stack *stack)
{
	return wait_judge(wait_of_entry(entry)->state, stack, &profiles->wait_rules);
}

static int note_wait(struct profiles *profiles, struct node *leaf,
		     const struct perfpin_entry *entry, const struct named_stack *stack)
{
	if (!profiles->adding_waits || !wait_site_of(leaf))
		return 0;
	/* No wait is of this kind, so the stack has not been judged yet. */
	if (leaf->site->verdict.kind == WAIT_NONE)
		leaf->site->verdict = judge_wait(profiles, entry, stack);
	if (profiles->adding_base)
		return 0;
	return wakers_add(&leaf->site->wakers, &wait_of_entry(entry)->waker, entry->weight,
			  &profiles->of_event[entry->event]->tree);
}

/* Returns 1 if the entry belongs in its profile, 0 if it is left out, or a negative errno. */
static int name_and_filter(struct profiles *profiles, const struct perfpin_entry *entry,
			   struct named_stack *stack)
{
	struct profile *profile = profiles->of_event[entry->event];
	const struct report_options *options = profiles->options;
	int result;

	stack->depth = stack->cut = 0;
	if (!options->skips_stacks || options->skips_idle_waits ||
	    frame_filter_is_set(&profiles->filter)) {
		result = symbolizer_name_entry(profiles->symbolizer, entry, stack);
		if (!result && profiles->adding_waits)
			result = wait_add_leaf(profiles->symbolizer, wait_of_entry(entry)->state,
					       stack);
		if (result)
			return result;
	}
	if (options->skips_idle_waits && profiles->adding_waits &&
	    judge_wait(profiles, entry, stack).kind == WAIT_IDLE) {
		profile->idle_wait_ns += profiles->adding_base ? 0 : entry->weight;
		return 0;
	}
	if (options->skips_idle && is_idle_time(profiles, entry, stack)) {
		profile->idle_samples += entry->count;
		return 0;
	}
	result = frame_filter_keeps(&profiles->filter, stack);
	if (!result && !profiles->adding_base)
		profile->filtered_samples += entry->count;
	if (options->skips_stacks)
		stack->depth = stack->cut = 0;
	return result;
}

/* Returns the node of the entry's innermost group, or NULL when out of memory. */
static struct node *descend_groups(struct profiles *profiles, const struct perfpin_entry *entry)
{
	const struct grouping *grouping = &profiles->options->grouping;
	struct node *node = &profiles->of_event[entry->event]->root;
	const struct function **of_cgroup = NULL;
	char buffer[GROUP_VALUE_SIZE];

	profiles_charge_total(profiles, node, entry);
	for (size_t level = 0; node && level < grouping_levels(grouping); level++) {
		const struct function *own = NULL, **group = &own;

		if (grouping_follows_cgroup(grouping, level)) {
			if (!of_cgroup)
				of_cgroup = dict_get(&profiles->cgroup_groups, entry->cgroup,
						     strlen(entry->cgroup),
						     grouping->count * sizeof(void *), NULL);
			if (!of_cgroup)
				return NULL;
			group = &of_cgroup[level];
		}
		if (!*group)
			*group = symbolizer_name_group(profiles->symbolizer,
						       grouping_value(grouping, level, entry,
								      buffer));
		node = *group ? profiles_descend(profiles, node, group, 1, entry) : NULL;
	}
	return node;
}

static int add_flat_stack(struct profiles *profiles, struct node *group,
			  const struct perfpin_entry *entry, const struct named_stack *stack)
{
	struct stack_cost *cost = stack_table_get(&profiles->of_event[entry->event]->stacks, group,
						  stack, profiles->counters);

	if (!cost)
		return -ENOMEM;
	cost_add(&cost->self, entry);
	if (entry->charged && profiles->same_counters)
		tallies_add(cost->tallies, entry->counters, profiles->counters);
	return charge_leaf(profiles, group, entry, stack->cut);
}

static int add_entry(struct profiles *profiles, const struct perfpin_entry *entry)
{
	struct profile *profile = profiles->of_event[entry->event];
	struct named_stack stack;
	struct node *node;
	int err;

	if (!profile || !query_selects(&profiles->query, entry))
		return 0;
	if (profiles->adding_waits && !wait_of_entry(entry))
		return 0;
	err = name_and_filter(profiles, entry, &stack);
	if (err <= 0)
		return err;
	node = descend_groups(profiles, entry);
	if (node && profiles->options->flat_stacks)
		return add_flat_stack(profiles, node, entry, &stack);
	node = profiles_descend(profiles, node, stack.functions, stack.depth, entry);
	if (!node || note_wait(profiles, node, entry, &stack))
		return -ENOMEM;
	return charge_leaf(profiles, node, entry, stack.cut);
}

int profiles_add_entry(const struct perfpin_entry *entry, void *context)
{
	struct profiles *profiles = context;
	const __u64 period = profiles->meta->config.later[PERFPIN_CONFIG_GROWTH_PERIOD];
	struct perfpin_entry kept;

	profiles->visited_samples += entry->count;
	if (profiles->meta->config.events->kind != PERFPIN_EVENT_BYTES)
		return add_entry(profiles, entry);
	/* The samples of pages that were freed are still in the count, but not in the weight. */
	kept = *entry;
	kept.count = MIN(entry->count, howmany(entry->weight, MAX(period, 4 * KIB)));
	return kept.count ? add_entry(profiles, &kept) : 0;
}
