// SPDX-License-Identifier: MIT
/* A table of self and total cost per function. */
#include "export/derived.h"
#include "export/exporters.h"

struct row {
	const struct function *function;
	struct cost self;
	__u64 total_weight;
	struct perfpin_tally *tallies;
	unsigned int open; /* its calls above the node being visited */
};

static void add_node(struct row *rows, const struct node *node, size_t counters)
{
	struct row *row = &rows[node->function->index];

	row->function = node->function;
	row->self.samples += node->self.samples;
	row->self.weight += node->self.weight;
	tallies_add(row->tallies, node->tallies, counters);
	/* A sample in a recursive function counts once. */
	if (!row->open++)
		row->total_weight += node->total.weight;
	for (size_t i = 0; i < node->child_count; i++)
		add_node(rows, node->children[i], counters);
	row->open--;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->self.weight != b->self.weight)
		return COMPARE(b->self.weight, a->self.weight);
	if (a->total_weight != b->total_weight)
		return COMPARE(b->total_weight, a->total_weight);
	return function_compare(a->function, b->function);
}

/* A comm or a cut is no function, but gets a row if it has samples with no frame to show. */
static bool is_shown(const struct row *row)
{
	return row->function && (row->function->kind <= FUNCTION_KERNEL || row->self.samples);
}

int text_write(const struct profile *profile, FILE *out)
{
	const struct perfpin_meta *meta = &profile->status->meta;
	size_t all = symbolizer_function_count(profile->symbolizer), count = 0;
	AUTO(free_ptr) struct row *rows = calloc(all + 1, sizeof(*rows));
	AUTO(free_ptr)
	struct perfpin_tally *tallies = calloc(all * meta->layout.counters + 1, sizeof(*tallies));
	int file_width = sizeof("FILE") - 1;

	if (!rows || !tallies)
		return -ENOMEM;
	for (size_t i = 0; i < all; i++)
		rows[i].tallies = &tallies[i * meta->layout.counters];
	for (size_t i = 0; i < profile->root.child_count; i++)
		add_node(rows, profile->root.children[i], meta->layout.counters);
	for (size_t i = 0; i < all; i++) {
		if (!is_shown(&rows[i]))
			continue;
		file_width = MAX(file_width, (int)strnlen(rows[i].function->file, 24));
		rows[count++] = rows[i];
	}
	qsort(rows, count, sizeof(*rows), compare_rows);

	fprintf(out, "# %s\n# %s\n", profile->title, profile->summary);
	if (!count)
		return 0;
	fprintf(out, "%7s %7s %9s", "SELF", "TOTAL", "SAMPLES");
	counters_write_headings(meta, out);
	fprintf(out, "  %-*s  %s\n", file_width, "FILE", "FUNCTION");
	for (const struct row *row = rows; row < rows + count; row++) {
		fprintf(out, "%6.2f%% %6.2f%% %9llu", profile_share(profile, row->self.weight),
			profile_share(profile, row->total_weight), row->self.samples);
		counters_write_cells(meta, row->tallies, out);
		fprintf(out, "  %-*s  %s\n", file_width,
			*row->function->file ? row->function->file : "-", row->function->name);
	}
	return 0;
}
