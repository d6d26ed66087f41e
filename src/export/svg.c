// SPDX-License-Identifier: MIT
/*
 * A flame graph in one file. It is whole without its script, which adds zoom and search. The root
 * is at the top: at the bottom, one deep stack would push everything else off the first screen.
 */
#include "export/exporters.h"

#define ROW_HEIGHT    18
#define HEADER_HEIGHT 98

/* Narrower frames are left out, which bounds the size of the file. In percent. */
#define NARROWEST 0.02
/* Narrower frames get their label from the script, once a zoom has made room for it. */
#define NARROWEST_LABEL 1.5

#define EMBED(name, path)                                                                        \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(flamegraph_style, "src/export/flamegraph.css");
EMBED(flamegraph_script, "src/export/flamegraph.js");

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

static bool is_drawn(const struct profile *profile, const struct node *node)
{
	return profile_share(profile, node->total.weight) >= NARROWEST;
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

/* A function has the same colour wherever it appears: warm in user space, blue in the kernel. */
static void write_colour(FILE *out, const struct function *function)
{
	unsigned int hash = 0;

	if (!function || function->kind > FUNCTION_KERNEL) {
		fputs(function && function->kind == FUNCTION_GROUP ? "#b9d9b0" : "#d9d9d9", out);
		return;
	}
	for (const char *c = function->name; *c; c++)
		hash = (hash ^ (unsigned char)*c) * 16777619U;
	if (function->kind == FUNCTION_KERNEL)
		fprintf(out, "#%02x%02x%02x", 130 + hash % 40, 180 + hash / 64 % 35, 240U);
	else
		fprintf(out, "#%02x%02x%02x", 250U, 150 + hash % 70, 85 + hash / 128 % 40);
}

/* Each frame is an <svg> of its own, which clips its label at any width of the window. */
static void write_node(const struct graph *graph, const struct node *node, __u64 left, int depth)
{
	const struct function *function = node->function;
	const char *name = function ? function->name : "all";
	double width = profile_share(graph->profile, node->total.weight);
	FILE *out = graph->out;

	fprintf(out,
		"<svg class=\"frame\" x=\"%.7f%%\" y=\"%d\" width=\"%.7f%%\" height=\"%d\" data-name=\"",
		profile_share(graph->profile, left), HEADER_HEIGHT + depth * ROW_HEIGHT, width,
		ROW_HEIGHT - 1);
	write_text(out, name);
	fputs("\"><title>", out);
	write_text(out, name);
	if (function && *function->file) {
		fputs(" in ", out);
		write_text(out, function->file);
	}
	fprintf(out, ": %llu samples, %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"",
		node->total.samples, width);
	write_colour(out, function);
	fputs("\"/><text x=\"3\" y=\"13\">", out);
	write_text(out, width >= NARROWEST_LABEL ? name : "");
	fputs("</text></svg>\n", out);

	for (size_t i = 0; i < node->child_count; i++) {
		if (is_drawn(graph->profile, node->children[i]))
			write_node(graph, node->children[i], left, depth + 1);
		left += node->children[i]->total.weight;
	}
}

int svg_write(const struct profile *profile, FILE *out)
{
	const struct graph graph = { profile, out };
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
	fputs("</text>\n<svg id=\"frames\" x=\"1%\" width=\"98%\">\n", out);
	if (profile->root.total.weight)
		write_node(&graph, &profile->root, 0, 0);
	fprintf(out,
		"</svg>\n<text id=\"details\" x=\"1%%\" y=\"90\"/>\n"
		"<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flamegraph_script);
	return 0;
}
