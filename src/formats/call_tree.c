// SPDX-License-Identifier: MIT
/*
 * The whole call tree, for view/call_tree.js. A large profile has a million nodes, so they are
 * one flat list of numbers, which a browser parses many times faster than objects:
 *
 *   nodes      for each node, in preorder: twice its depth, and its function's index. If the node
 *              has a cost of its own, the first is one more, and its samples, weight and base
 *              weight follow.
 *   functions  for each function: [name, file, kind, language]; the first stands for the root
 */
#include "formats/call_tree.h"

#include <time.h>

#include "symbols/languages.h"

/* Clocks change on a quarter of an hour. A span of over six weeks is searched in longer steps. */
#define ZONE_STEP_SECONDS 900
#define MAX_ZONE_STEPS	  4096

struct writer {
	FILE *out;
	unsigned int *index_of; /* by function->index: its index in the output, or 0 */
	const struct function **functions;
	unsigned int function_count;
	size_t node_count;
	bool needs_comma;
};

static void writer_release(struct writer *writer)
{
	free(writer->index_of);
	free(writer->functions);
}

/* text has been through text_escape(), so it has no control characters. */
static void write_string(FILE *out, const char *before, const char *text)
{
	fprintf(out, "%s\"", before);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\' || *text == '<')
			fprintf(out, "\\u%04x", *text);
		else
			fputc_unlocked(*text, out);
	}
	fputc('"', out);
}

/* Writes a member of a list. With fprintf(), this would be most of the time that the format takes. */
static void write_number(struct writer *writer, __u64 number)
{
	char digits[20];
	size_t count = 0;

	if (TAKE(writer->needs_comma, true))
		fputc_unlocked(',', writer->out);
	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		fputc_unlocked(digits[--count], writer->out);
}

static unsigned int index_function(struct writer *writer, const struct function *function)
{
	if (!writer->index_of[function->index]) {
		writer->functions[writer->function_count++] = function;
		writer->index_of[function->index] = writer->function_count;
	}
	return writer->index_of[function->index];
}

static void write_nodes(struct writer *writer, const struct node *node, __u64 depth)
{
	const bool has_cost = node->self.samples || node->self.weight || node->base_self;

	write_number(writer, 2 * depth + has_cost);
	write_number(writer, node->function ? index_function(writer, node->function) : 0);
	if (has_cost) {
		write_number(writer, node->self.samples);
		write_number(writer, node->self.weight);
		write_number(writer, node->base_self);
	}
	writer->node_count++;
	for (size_t i = 0; i < node->child_count; i++)
		write_nodes(writer, node_child(node, i), depth + 1);
}

static const char *const kind_names[] = {
	[FUNCTION_USER] = "user",   [FUNCTION_KERNEL] = "kernel", [FUNCTION_CUT] = "cut",
	[FUNCTION_STATE] = "state", [FUNCTION_GROUP] = "group",
};

static void write_functions(const struct writer *writer)
{
	fputs("[\"all\",\"\",\"root\"]", writer->out);
	for (unsigned int i = 0; i < writer->function_count; i++) {
		write_string(writer->out, ",[", writer->functions[i]->name);
		write_string(writer->out, ",", writer->functions[i]->file);
		write_string(writer->out, ",", kind_names[writer->functions[i]->kind]);
		write_string(writer->out, ",", language_of(writer->functions[i]->language)->name);
		fputc(']', writer->out);
	}
}

static void write_timeline(const struct profile *profile, FILE *out)
{
	for (size_t i = 0; i < profile->window_count; i++) {
		const struct window *window = profile->windows[i];

		fprintf(out, "%s{\"from_ns\":%lld,\"to_ns\":%llu,\"weight\":%llu}", i ? "," : "",
			window->start_ns, window->start_ns + window->duration_ns,
			window->cost.weight);
	}
}

/* The local time zone at the start of the profile, and after each change of the clocks. */
static void write_zone(const struct coverage *covered, FILE *out)
{
	const time_t from = covered->from_ns / (__s64)NSEC_PER_SEC,
		     to = covered->to_ns / (__s64)NSEC_PER_SEC;
	const time_t first = from - from % ZONE_STEP_SECONDS, span = MAX(to - first, 0);
	const time_t step = ZONE_STEP_SECONDS * (1 + span / ZONE_STEP_SECONDS / MAX_ZONE_STEPS);
	long offset = 0;

	for (time_t at = first; at <= first + span; at += step) {
		struct tm local = { .tm_zone = "UTC" };

		localtime_r(&at, &local);
		if (at != first && local.tm_gmtoff == offset)
			continue;
		offset = local.tm_gmtoff;
		fprintf(out, "%s{\"from_ns\":%llde9,\"utc_offset\":%ld", at == first ? "" : ",",
			(long long)at, offset);
		write_string(out, ",\"name\":", local.tm_zone);
		fputc('}', out);
	}
}

int call_tree_write(const struct profile *profile, FILE *out)
{
	const size_t count = symbolizer_function_count(profile->symbolizer) + 1;
	AUTO(writer_release)
	struct writer writer = { .out = out,
				 .index_of = calloc(count, sizeof(unsigned int)),
				 .functions = calloc(count, sizeof(struct function *)) };

	if (!writer.index_of || !writer.functions)
		return -ENOMEM;
	write_string(out, "{\"title\":", profile->title);
	write_string(out, ",\"summary\":", profile->summary);
	write_string(out, ",\"weight_unit\":", profile_unit(profile));
	fprintf(out, ",\"has_waits\":%s,\"is_wall\":%s", profile->has_waits ? "true" : "false",
		profile->options->wall ? "true" : "false");
	fprintf(out, ",\"from_ns\":%lld,\"to_ns\":%lld,\"duration_ns\":%llu,\"base_ns\":%llu",
		profile->covered->from_ns, profile->covered->to_ns, profile->duration_ns,
		profile->base_ns);
	fputs(",\n\"zone\":[", out);
	write_zone(profile->covered, out);
	fputs("],\n\"timeline\":[", out);
	write_timeline(profile, out);
	fputs("],\n\"nodes\":[", out);
	write_nodes(&writer, &profile->root, 0);
	fprintf(out, "],\n\"node_count\":%zu,\"functions\":[", writer.node_count);
	write_functions(&writer);
	fputs("]}\n", out);
	return 0;
}
