// SPDX-License-Identifier: MIT
/* A profile for scripts: its totals, its timeline, and each distinct stack. */
#include "formats/counters.h"
#include "formats/exporters.h"
#include "formats/runtimes.h"
#include "formats/samples.h"

struct writer {
	const struct profile *profile;
	struct json json;
};

static void write_cost(struct writer *writer, const struct cost *cost,
		       const struct perfpin_tally *tallies)
{
	const struct perfpin_meta *meta = &writer->profile->status->meta;

	json_number(&writer->json, "samples", cost->samples);
	json_number(&writer->json, "weight", cost->weight);
	tallies_write_json(meta, tallies, &writer->json);
	formulas_write_json(meta, tallies, &writer->json);
}

static void write_site(const struct wait_site *site, struct json *json)
{
	json_text(json, "waits_for", wait_kind_names[site->verdict.kind]);
	json_open(json, "wakers", '[');
	for (const struct waker *waker = site->wakers; waker; waker = waker->next) {
		json_open(json, NULL, '{');
		waker_write_json(&waker->thread, json);
		json_number(json, "weight", waker->weight);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static int write_stack(const struct node *leaf, void *context)
{
	struct writer *writer = context;
	const struct grouping *grouping = &writer->profile->options->grouping;
	struct json *json = &writer->json;
	struct named_stack stack;
	const struct node *node;

	stack.depth = stack.cut = 0;
	for (node = leaf; node->function->kind != FUNCTION_GROUP; node = node->parent) {
		stack.functions[stack.depth++] = node->function;
		stack.cut |= node->function->kind == FUNCTION_CUT;
	}
	json_open(json, NULL, '{');
	for (size_t level = grouping_levels(grouping); level--; node = node->parent) {
		const char *key = grouping_key_name(grouping, level), *value = node->function->name;

		if (grouping_lacks(grouping, level, value))
			json_null(json, key);
		else if (grouping_is_numeric(grouping, level))
			json_number(json, key, strtoul(value, NULL, 10));
		else
			json_text(json, key, value);
	}
	stack_write_json(&stack, json);
	if (wait_site_of(leaf))
		write_site(wait_site_of(leaf), json);
	write_cost(writer, &leaf->self, leaf->tallies);
	json_close(json, '}');
	return 0;
}

static void write_windows(struct writer *writer)
{
	const struct coverage *covered = writer->profile->covered;
	struct json *json = &writer->json;

	json_open(json, "timeline", '[');
	for (size_t i = 0; i < writer->profile->window_count; i++) {
		const struct window *window = writer->profile->windows[i];
		__s64 from_ns = window->start_ns, to_ns = (__s64)(from_ns + window->duration_ns);

		/* Only the selected part of an outermost window has been counted. */
		if (covered->from_ns < to_ns && covered->to_ns > from_ns) {
			from_ns = covered->has_leftovers ? from_ns : MAX(from_ns, covered->from_ns);
			to_ns = MIN(to_ns, covered->to_ns);
		}
		json_open(json, NULL, '{');
		json_number(json, "from_ns", from_ns);
		json_number(json, "to_ns", to_ns);
		write_cost(writer, &window->cost, window->tallies);
		json_close(json, '}');
	}
	json_close(json, ']');
}

int json_write(const struct profile *profile, FILE *out)
{
	struct writer writer = { .profile = profile, .json = { .out = out } };
	struct json *json = &writer.json;

	json_open(json, NULL, '{');
	json_name(json, "name", profile->status->meta.name);
	json_name(json, "event", profile->event->name);
	json_text(json, "weight_unit", profile_unit(profile));
	json_number_if(json, "from_ns", profile->covered->to_ns, profile->covered->from_ns);
	json_number_if(json, "to_ns", profile->covered->to_ns, profile->covered->to_ns);
	json_number(json, "duration_ns", profile->covered->duration_ns);
	json_number(json, "samples", profile->root.total.samples);
	json_number(json, "weight", profile->root.total.weight);
	runtimes_write_json(&profile->runtimes, json);
	write_windows(&writer);
	json_open(json, "stacks", '[');
	profile_each_leaf(&profile->root, write_stack, &writer);
	json_close(json, ']');
	json_close(json, '}');
	return 0;
}
