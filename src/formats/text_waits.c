// SPDX-License-Identifier: MIT
/*
 * The text report of waits and of wall time. Every wait ends in the scheduler, so a table of
 * functions says little. This has a row for each place in the program that waited, and for what.
 */
#include "base/text.h"
#include "formats/exporters.h"
#include "formats/samples.h"
#include "model/sample_list.h"

#define PLACE_FRAMES	5
#define SHOWN_WAKERS	2
#define MAX_GROUP_WIDTH 40

/* A row shows its wakers if they ended at least 1/N of its time. */
#define LEAST_WOKEN_PART 10

struct place {
	const struct node *group;		     /* the innermost */
	const struct function *frames[PLACE_FRAMES]; /* innermost first */
	size_t kind; /* enum wait_kind, in a type that leaves this key no padding */
};

struct row {
	struct place place;
	__u64 weight;
	struct waker *wakers;
};

struct table {
	const struct profile *profile;
	struct dict by_place;
	struct arena wakers;
	struct row **rows;
	size_t count;
	__u64 weights[WAIT_KINDS];
};

static void table_release(struct table *table)
{
	dict_clear(&table->by_place, NULL);
	arena_clear(&table->wakers);
	free(table->rows);
}

static bool is_scheduler(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL &&
	       (strstr(function->name, "schedule") || strstr(function->name, "_switch"));
}

/* Returns the index of the frame that a place starts with. */
static size_t first_frame(const struct function *const *stack, size_t depth,
			  struct wait_verdict verdict)
{
	size_t first = 0;

	while (first < depth &&
	       (stack[first]->kind == FUNCTION_STATE || is_scheduler(stack[first])))
		first++;
	for (size_t i = first; i < depth; i++) {
		if (stack[i]->kind == FUNCTION_KERNEL || stack[i]->kind == FUNCTION_CUT)
			continue;
		for (size_t reason = i; reason < depth; reason++)
			if (stack[reason] == verdict.reason)
				i = reason;
		/* Of the C library, only the call that the program made is of interest. */
		while (i + 1 < depth && function_is_in_c_library(stack[i]) &&
		       function_is_in_c_library(stack[i + 1]))
			i++;
		return i;
	}
	return first;
}

/* Leaves out the frames with which the C library starts every thread. */
static size_t end_of_frames(const struct function *const *stack, size_t first, size_t depth)
{
	while (depth > first + 1 && (function_is_in_c_library(stack[depth - 1]) ||
				     streq(stack[depth - 1]->name, "_start")))
		depth--;
	return depth;
}

static struct place place_of(const struct node *leaf)
{
	const struct wait_site *site = wait_site_of(leaf);
	const struct wait_verdict verdict = site ? site->verdict : (struct wait_verdict){};
	const struct function *stack[MAX_NAMED_DEPTH];
	const size_t depth = leaf_stack(leaf, stack), first = first_frame(stack, depth, verdict);
	const size_t end = end_of_frames(stack, first, depth);
	struct place place = { .group = leaf, .kind = verdict.kind };
	size_t count = 0;

	while (place.group->function->kind != FUNCTION_GROUP)
		place.group = place.group->parent;
	/* Where a thread was when it had to wait for a CPU is down to chance. */
	if (verdict.kind == WAIT_CPU || verdict.kind == WAIT_QUOTA)
		return place;
	/* Where no rule explains a wait, the kernel's function may. */
	for (size_t i = 1; verdict.kind == WAIT_OTHER && !count && i < first; i++)
		if (!is_scheduler(stack[i]))
			place.frames[count++] = stack[i];
	for (size_t i = first; i < end && count < PLACE_FRAMES; i++)
		place.frames[count++] = stack[i];
	return place;
}

static int add_leaf(const struct node *leaf, void *context)
{
	const struct wait_site *site = wait_site_of(leaf);
	const struct place place = place_of(leaf);
	struct table *table = context;
	bool created;
	struct row *row = dict_get(&table->by_place, &place, sizeof(place), sizeof(*row), &created);

	if (!row || (created && grow_array(&table->rows, table->count, sizeof(struct row *))))
		return -ENOMEM;
	if (created)
		table->rows[table->count++] = row;
	row->place = place;
	row->weight += leaf->self.weight;
	table->weights[place.kind] += leaf->self.weight;
	for (const struct waker *waker = site ? site->wakers : NULL; waker; waker = waker->next)
		if (wakers_add(&row->wakers, &waker->thread, waker->weight, &table->wakers))
			return -ENOMEM;
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if ((a->place.kind == WAIT_IDLE) != (b->place.kind == WAIT_IDLE))
		return a->place.kind == WAIT_IDLE ? 1 : -1;
	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	for (size_t i = 0; i < PLACE_FRAMES && a->place.frames[i] && b->place.frames[i]; i++)
		if (a->place.frames[i] != b->place.frames[i])
			return function_compare(a->place.frames[i], b->place.frames[i]);
	return function_compare(a->place.group->function, b->place.group->function);
}

/* The largest first, but idle last. */
static void write_kinds(const struct table *table, FILE *out)
{
	__u64 left[WAIT_KINDS];
	const char *lead = "#";

	memcpy(left, table->weights, sizeof(left));
	for (;; lead = ",") {
		enum wait_kind next = WAIT_IDLE;

		for (enum wait_kind kind = 0; kind < WAIT_IDLE; kind++)
			if (left[kind] && (next == WAIT_IDLE || left[kind] > left[next]))
				next = kind;
		if (!left[next])
			break;
		fprintf(out, "%s %s %.1f%%", lead, wait_kind_names[next],
			profile_share(table->profile, TAKE(left[next], 0)));
	}
	fputc('\n', out);
}

/* Returns the length. With no stream, it only measures. */
static int write_groups(const struct node *group, FILE *out)
{
	const int outer = group->parent->function ? write_groups(group->parent, out) + 1 : 0;

	if (out)
		fprintf(out, "%s%s", outer ? " " : "", group->function->name);
	return outer + (int)strlen(group->function->name);
}

static void write_wakers(const struct row *row, FILE *out)
{
	const struct waker *waker;
	__u64 known = 0;

	/* Only the long waits that have ended have a waker, so the shares are of those. */
	for (waker = row->wakers; waker; waker = waker->next)
		known += waker->weight;
	waker = known >= row->weight / LEAST_WOKEN_PART ? row->wakers : NULL;
	for (int i = 0; waker && i < SHOWN_WAKERS; i++, waker = waker->next) {
		char comm[ESCAPED_SIZE(PERFPIN_COMM_SIZE)];

		fprintf(out, "%s%s", i ? ", " : "; woken by ",
			text_escape(comm, waker->thread.comm));
		if (waker->thread.tid)
			fprintf(out, " %u/%u", waker->thread.pid, waker->thread.tid);
		if (waker->weight < known)
			fprintf(out, " (%.0f%%)", 100.0 * (double)waker->weight / (double)known);
	}
}

static void write_row(const struct table *table, const struct row *row, int width, FILE *out)
{
	int length;

	fprintf(out, "%6.2f%%", profile_share(table->profile, row->weight));
	text_write_cpu_cells(table->profile, row->weight, out);
	fprintf(out, "  %-7s  ", wait_kind_names[row->place.kind]);
	length = write_groups(row->place.group, out);
	fprintf(out, "%*s", row->place.frames[0] ? MAX(width - length, 0) : 0, "");
	for (size_t i = 0; i < PLACE_FRAMES && row->place.frames[i]; i++)
		fprintf(out, "%s%s%s", i ? " < " : "  ", row->place.frames[i]->name,
			function_suffix(row->place.frames[i]));
	write_wakers(row, out);
	fputc('\n', out);
}

int text_write_waits(const struct profile *profile, FILE *out)
{
	const char *heading = profile->options->grouping.count ? "GROUP" : "COMM";
	AUTO(table_release) struct table table = { .profile = profile };
	int err = profile_each_leaf(&profile->root, add_leaf, &table), width = (int)strlen(heading);
	const size_t shown = MIN(table.count, profile->options->limit ?: SIZE_MAX);

	if (err)
		return err;
	fprintf(out, "# %s\n# %s\n", profile->title, profile->summary);
	if (!table.count)
		return 0;
	qsort(table.rows, table.count, sizeof(struct row *), compare_rows);
	for (size_t i = 0; i < shown; i++)
		width = MAX(width,
			    MIN(write_groups(table.rows[i]->place.group, NULL), MAX_GROUP_WIDTH));
	write_kinds(&table, out);
	fprintf(out, "%7s", "SHARE");
	text_write_cpu_headings(profile, out);
	fprintf(out, "  %-7s  %-*s  WHERE\n", "FOR", width, heading);
	for (size_t i = 0; i < shown; i++)
		write_row(&table, table.rows[i], width, out);
	text_write_omitted(table.count - shown, out);
	return 0;
}
