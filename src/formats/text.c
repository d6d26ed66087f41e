// SPDX-License-Identifier: MIT
/* A table of self and total cost per function; with --group-by, one for each group. */
#include <math.h>

#include "formats/counters.h"
#include "formats/exporters.h"
#include "formats/runtimes.h"

struct row {
	const struct function *function;
	struct cost self;
	__u64 total_weight;
	double self_change; /* against the base */
	double total_change;
	unsigned int open; /* how many of its calls are above the node being visited */
	struct perfpin_tally tallies[];
};

struct table {
	const struct profile *profile;
	FILE *out;
	bool shows_counters;
	bool shows_cpu_time;
	char *by_function;
	size_t row_size;
	struct row **rows; /* those in use */
	size_t count;
	const struct node *groups[GROUP_KEYS];
};

static double change_of(const struct profile *profile, __u64 weight, __u64 base)
{
	return profile->base_ns ? (double)weight - profile_scale_base(profile, base) : 0;
}

static void add_node(struct table *table, const struct node *node)
{
	struct row *row =
		(struct row *)(table->by_function + node->function->index * table->row_size);

	if (!row->function)
		table->rows[table->count++] = row;
	row->function = node->function;
	row->self.samples += node->self.samples;
	row->self.weight += node->self.weight;
	row->self_change += change_of(table->profile, node->self.weight, node->base_self);
	tallies_add(row->tallies, node->tallies, table->profile->status->meta.layout.counters);
	/* A sample in a recursive function counts once. */
	if (!row->open++) {
		row->total_weight += node->total.weight;
		row->total_change +=
			change_of(table->profile, node->total.weight, node->base_total);
	}
	for (size_t i = 0; i < node->child_count; i++)
		add_node(table, node->children[i]);
	row->open--;
}

/* In a comparison the largest change comes first, whichever its sign. */
static int compare_selves(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (fabs(a->self_change) != fabs(b->self_change))
		return COMPARE(fabs(b->self_change), fabs(a->self_change));
	if (a->self.weight != b->self.weight)
		return COMPARE(b->self.weight, a->self.weight);
	return COMPARE(b->total_weight, a->total_weight) ?:
							   function_compare(a->function, b->function);
}

static int compare_totals(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (fabs(a->total_change) != fabs(b->total_change))
		return COMPARE(fabs(b->total_change), fabs(a->total_change));
	return COMPARE(b->total_weight, a->total_weight) ?: compare_selves(left, right);
}

/* A group or a truncation mark is not a function, so it gets a row only for samples of its own. */
static bool is_shown(const struct row *row)
{
	return row->function->kind <= FUNCTION_KERNEL || row->self.samples || row->self_change;
}

static void write_headings(const struct table *table)
{
	const struct profile *profile = table->profile;
	FILE *out = table->out;

	if (profile->base_ns) {
		fprintf(out, "%10s %10s %10s %12s", "BASE", "NOW", "CHANGE", "WITH-CALLEES");
		return;
	}
	fprintf(out, "%7s %7s %9s", "SELF", "TOTAL", "SAMPLES");
	if (table->shows_counters)
		counters_write_headings(&profile->status->meta, out);
	if (table->shows_cpu_time)
		text_write_cpu_headings(profile, out);
}

static void write_cells(const struct table *table, const struct row *row)
{
	const struct profile *profile = table->profile;
	FILE *out = table->out;
	double now = (double)row->self.weight;

	if (profile->base_ns) {
		fprintf(out, "%10s %10s %10s %12s",
			profile_rate(profile, MAX(now - row->self_change, 0), false).text,
			profile_rate(profile, now, false).text,
			profile_rate(profile, row->self_change, true).text,
			profile_rate(profile, row->total_change, true).text);
		return;
	}
	fprintf(out, "%6.2f%% %6.2f%% %9llu", profile_share(profile, row->self.weight),
		profile_share(profile, row->total_weight), row->self.samples);
	if (table->shows_counters)
		counters_write_cells(&profile->status->meta, row->tallies, out);
	if (table->shows_cpu_time)
		text_write_cpu_cells(profile, row->self.weight, out);
}

/* Leaves the table empty. */
static void write_table(struct table *table)
{
	const struct report_options *options = table->profile->options;
	const size_t limit = options->limit ?: SIZE_MAX;
	/* Of waits, only the four states have a cost of their own. */
	const bool by_total =
		options->sort ? options->sort == SORT_TOTAL : table->profile->has_waits;
	size_t shown = 0;
	int file_width = sizeof("FILE") - 1;
	FILE *out = table->out;

	qsort(table->rows, table->count, sizeof(struct row *),
	      by_total ? compare_totals : compare_selves);
	for (size_t i = 0; i < table->count; i++)
		file_width = MAX(file_width, (int)strnlen(table->rows[i]->function->file, 24));
	write_headings(table);
	fprintf(out, "  %-*s  %s\n", file_width, "FILE", "FUNCTION");
	for (size_t i = 0; i < table->count; i++) {
		struct row *row = table->rows[i];

		if (is_shown(row) && shown++ < limit) {
			write_cells(table, row);
			fprintf(out, "  %-*s  %s\n", file_width,
				*row->function->file ? row->function->file : "-",
				row->function->name);
		}
		memset(row, 0, table->row_size);
	}
	text_write_omitted(shown - MIN(shown, limit), out);
	table->count = 0;
}

static int compare_groups(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return COMPARE(b->total.weight, a->total.weight) ?:
							   function_compare(a->function, b->function);
}

static void write_group(struct table *table, const struct node *group)
{
	const struct grouping *grouping = &table->profile->options->grouping;

	for (size_t level = 0; level < grouping->count; level++)
		fprintf(table->out, "%s%s %s", level ? ", " : "\n## ",
			grouping_key_name(grouping, level), table->groups[level]->function->name);
	fprintf(table->out, ": %.2f%%, %llu samples\n",
		profile_share(table->profile, group->total.weight), group->total.samples);
	add_node(table, group);
	write_table(table);
}

/* Writes the heaviest group first. */
static int write_groups(struct table *table, const struct node *parent, size_t level)
{
	size_t size = parent->child_count * sizeof(struct node *);
	AUTO(free_ptr) struct node **groups = malloc(size);
	int err = 0;

	if (!groups)
		return -ENOMEM;
	qsort(memcpy(groups, parent->children, size), parent->child_count, sizeof(struct node *),
	      compare_groups);
	for (size_t i = 0; i < parent->child_count && !err; i++) {
		table->groups[level] = groups[i];
		if (level + 1 < table->profile->options->grouping.count)
			err = write_groups(table, groups[i], level + 1);
		else
			write_group(table, groups[i]);
	}
	return err;
}

static int write_tables(const struct profile *profile, bool shows_counters, bool shows_cpu_time,
			FILE *out)
{
	size_t functions = symbolizer_function_count(profile->symbolizer) + 1;
	size_t row_size = sizeof(struct row) +
			  profile->status->meta.layout.counters * sizeof(struct perfpin_tally);
	AUTO(free_ptr) struct row **rows = calloc(functions, sizeof(struct row *));
	AUTO(free_ptr) char *by_function = calloc(functions, row_size);
	struct table table = { .profile = profile,
			       .out = out,
			       .shows_counters = shows_counters,
			       .shows_cpu_time = shows_cpu_time,
			       .by_function = by_function,
			       .row_size = row_size,
			       .rows = rows };

	if (!rows || !by_function)
		return -ENOMEM;
	fprintf(out, "# %s\n# %s\n", profile->title, profile->summary);
	if (!profile->root.child_count)
		return 0;
	if (profile->options->grouping.count)
		return write_groups(&table, &profile->root, 0);
	for (size_t i = 0; i < profile->root.child_count; i++)
		add_node(&table, profile->root.children[i]);
	write_table(&table);
	return 0;
}

static bool is_by_place(const struct profile *profile)
{
	return profile->has_waits && !profile->base_ns && !profile->options->sort &&
	       !profile->options->skips_stacks;
}

int text_write_table(const struct profile *profile, bool shows_counters, FILE *out)
{
	if (is_by_place(profile))
		return text_write_waits(profile, out);
	return write_tables(profile, shows_counters, false, out);
}

int text_write(const struct profile *profile, FILE *out)
{
	int err = is_by_place(profile) ? text_write_waits(profile, out) :
					 write_tables(profile, true, true, out);

	if (err)
		return err;
	if (profile_is_of_bytes(profile))
		fputs("# this is growth, not a leak check: memory counts for the code that touched it first\n",
		      out);
	runtimes_write_text(&profile->runtimes, "# ", out);
	return text_write_unnamed(profile, out);
}
