// SPDX-License-Identifier: MIT
/*
 * A flame graph in one file. It displays without its script, which only adds zoom and search. The
 * root is at the top: at the bottom, one deep stack would push everything else off the first
 * screen.
 */
#include "formats/exporters.h"

#define ROW_HEIGHT    18
#define HEADER_HEIGHT 98

/* Narrower frames are left out, which bounds the size of the file. In percent. */
#define NARROWEST 0.02
/* Narrower frames get their label from the script, once a zoom has made room for it. */
#define NARROWEST_LABEL 1.5

EMBED(flamegraph_style, "src/formats/flamegraph.css");
EMBED(flamegraph_script, "src/formats/flamegraph.js");
EMBED(controls_script, "src/formats/flamegraph_file.js");

struct graph {
	const struct profile *profile;
	FILE *out;
};

/* text has been through text_escape(), so only markup is left to escape. */
static void write_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc_unlocked(*text, out);
	}
}

/* With a base a frame is as wide as both together, so that what has vanished shows too. */
static double extent_of(const struct profile *profile, const struct node *node)
{
	return (double)node->total.weight + profile_scale_base(profile, node->base_total);
}

/* In percent. */
static double width_of(const struct profile *profile, const struct node *node)
{
	return 100 * extent_of(profile, node) / extent_of(profile, &profile->root);
}

static bool is_drawn(const struct profile *profile, const struct node *node)
{
	return width_of(profile, node) >= NARROWEST;
}

static int count_rows(const struct profile *profile, const struct node *node)
{
	int most = 0;

	for (size_t i = 0; i < node->child_count; i++) {
		int rows = is_drawn(profile, node->children[i]) ?
				   count_rows(profile, node->children[i]) :
				   0;

		most = MAX(most, rows);
	}
	return most + 1;
}

/* The least red, green and blue of each language's frames: green, violet and yellow. */
static const unsigned char language_colours[][3] = {
	[PERFPIN_LANGUAGE_PYTHON] = { 95, 195, 130 },
	[PERFPIN_LANGUAGE_JAVA] = { 175, 160, 225 },
	[PERFPIN_LANGUAGE_JAVASCRIPT] = { 215, 220, 70 },
};

/* A function has the same colour wherever it appears: warm if it is native, blue in the kernel. */
static void write_colour(FILE *out, const struct function *function)
{
	unsigned int hash = 0;

	if (!function || function->kind > FUNCTION_KERNEL) {
		fputs(function && function->kind == FUNCTION_GROUP ? "#b9d9b0" : "#d9d9d9", out);
		return;
	}
	for (const char *c = function->name; *c; c++)
		hash = (hash ^ (unsigned char)*c) * 16777619U;
	if (function->language && function->language < ARRAY_SIZE(language_colours))
		fprintf(out, "#%02x%02x%02x", language_colours[function->language][0] + hash % 30,
			language_colours[function->language][1] + hash / 64 % 25,
			language_colours[function->language][2] + hash / 4096 % 30);
	else if (function->kind == FUNCTION_KERNEL)
		fprintf(out, "#%02x%02x%02x", 130 + hash % 40, 180 + hash / 64 % 35, 240U);
	else
		fprintf(out, "#%02x%02x%02x", 250U, 150 + hash % 70, 85 + hash / 128 % 40);
}

/* The colour of time off the CPU, which is lighter in the kernel. */
static const char *wait_colour(const struct function *function)
{
	if (function->kind == FUNCTION_STATE)
		return "#6b9df5";
	return function->kind == FUNCTION_KERNEL ? "#b4d7fa" : "#8cbaf5";
}

static bool has_wait_colours(const struct profile *profile, const struct function *function)
{
	return profile->has_waits && !profile->base_ns && function &&
	       function->kind != FUNCTION_GROUP;
}

/* A frame of wall time is blue for its share off the CPU, and orange for the rest. */
static void write_wait_rects(const struct node *node, FILE *out)
{
	const double off = 100 * (double)node_off_cpu_weight(node) / (double)node->total.weight;

	if (off < 100)
		fprintf(out, "<rect width=\"100%%\" height=\"100%%\" fill=\"%s\"/>",
			node->function->kind == FUNCTION_KERNEL ? "#fad09a" : "#faaf5a");
	if (off > 0)
		fprintf(out, "<rect width=\"%.2f%%\" height=\"100%%\" fill=\"%s\"/>", off,
			wait_colour(node->function));
}

/* Red for more and blue for less, from grey for no change to full for what is new or gone. */
static void write_change_colour(const struct profile *profile, const struct node *node, FILE *out)
{
	double change = 2 * (double)node->total.weight / extent_of(profile, node) - 1;
	double size = change < 0 ? -change : change;
	unsigned int strong = 225 + (int)(30 * size), weak = 225 - (int)(130 * size);

	fprintf(out, "#%02x%02x%02x", change > 0 ? strong : weak,
		change > 0 ? weak : (weak + 225) / 2, change > 0 ? weak : strong);
}

static void write_figures(const struct profile *profile, const struct node *node, FILE *out)
{
	double now = (double)node->total.weight,
	       base = profile_scale_base(profile, node->base_total);

	if (profile->base_ns)
		fprintf(out, ": from %s to %s (%s)", profile_rate(profile, base, false).text,
			profile_rate(profile, now, false).text,
			profile_rate(profile, now - base, true).text);
	else if (profile_is_of_bytes(profile))
		fprintf(out, ": %s, %.2f%%", format_size(node->total.weight).text,
			width_of(profile, node));
	else if (profile->has_waits)
		fprintf(out, ": %s, %.2f%%", format_duration(node->total.weight).text,
			width_of(profile, node));
	else
		fprintf(out, ": %llu samples, %.2f%%", node->total.samples,
			width_of(profile, node));
	if (profile->options->wall && !profile->base_ns)
		fprintf(out, "; %.0f%% of it off the CPU",
			100 * (double)node_off_cpu_weight(node) / now);
}

static void write_rects(const struct profile *profile, const struct node *node, FILE *out)
{
	if (has_wait_colours(profile, node->function)) {
		write_wait_rects(node, out);
		return;
	}
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"", out);
	if (profile->base_ns)
		write_change_colour(profile, node, out);
	else
		write_colour(out, node->function);
	fputs("\"/>", out);
}

/* Each frame is an <svg> of its own, which clips its label at any width of the window. */
static void write_node(const struct graph *graph, const struct node *node, double left, int depth)
{
	const struct function *function = node->function;
	const char *name = function ? function->name : "all";
	double width = width_of(graph->profile, node);
	FILE *out = graph->out;

	fprintf(out,
		"<svg class=\"frame\" x=\"%.7f%%\" y=\"%d\" width=\"%.7f%%\" height=\"%d\" data-name=\"",
		left, HEADER_HEIGHT + depth * ROW_HEIGHT, width, ROW_HEIGHT - 1);
	write_text(out, name);
	fputs("\"><title>", out);
	write_text(out, name);
	if (function && *function->file) {
		fputs(" in ", out);
		write_text(out, function->file);
	}
	write_figures(graph->profile, node, out);
	fputs("</title>", out);
	write_rects(graph->profile, node, out);
	fputs("<text x=\"3\" y=\"13\">", out);
	write_text(out, width >= NARROWEST_LABEL ? name : "");
	fputs("</text></svg>\n", out);

	for (size_t i = 0; i < node->child_count; i++) {
		if (is_drawn(graph->profile, node->children[i]))
			write_node(graph, node->children[i], left, depth + 1);
		left += width_of(graph->profile, node->children[i]);
	}
}

int svg_write(const struct profile *profile, FILE *out)
{
	const struct graph graph = { .profile = profile, .out = out };
	int height = HEADER_HEIGHT + (count_rows(profile, &profile->root) + 1) * ROW_HEIGHT;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%d\">\n"
		"<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text id=\"title\" x=\"1%%\" y=\"22\">",
		height, flamegraph_style);
	write_text(out, profile->title);
	fputs("</text>\n<text class=\"note\" x=\"1%\" y=\"40\">", out);
	write_text(out, profile->summary);
	if (profile->base_ns)
		fputs(". Red has grown and blue has shrunk; widths are of both together", out);
	else if (profile->options->wall)
		fputs(". Orange is time on a CPU, and blue is time off it", out);
	fputs("</text>\n<svg id=\"frames\" x=\"1%\" width=\"98%\">\n", out);
	if (extent_of(profile, &profile->root) > 0)
		write_node(&graph, &profile->root, 0, 0);
	fprintf(out,
		"</svg>\n<text id=\"details\" x=\"1%%\" y=\"90\"/>\n"
		"<script><![CDATA[\n%s%s]]></script>\n</svg>\n",
		flamegraph_script, controls_script);
	return 0;
}
