// SPDX-License-Identifier: MIT
/* The call tree as indented text: from callers to callees, or upside down. */
#include "formats/exporters.h"
#include "formats/runtimes.h"

/* A row: a function, as reached through the rows above it. */
struct branch {
	const struct function *function;
	struct branch *parent;
	struct branch *first_child;
	struct branch *next_sibling;
	struct cost total;
	__u64 self_weight;
	unsigned int depth;
};

struct tree {
	const struct profile *profile;
	bool is_inverted;
	struct branch root;
	struct dict by_parent; /* parent and function -> struct branch */
	struct branch **all;
	size_t count;
	int file_width;
};

static void tree_release(struct tree *tree)
{
	dict_clear(&tree->by_parent, NULL);
	free(tree->all);
}

/* Charges cost to parent's child, which it adds if need be. Returns NULL when out of memory. */
static struct branch *descend(struct tree *tree, struct branch *parent,
			      const struct function *function, const struct cost *cost)
{
	const void *key[] = { parent, function };
	struct branch *branch;
	bool created;

	branch = parent ? dict_get(&tree->by_parent, key, sizeof(key), sizeof(*branch), &created) :
			  NULL;
	if (!branch)
		return NULL;
	if (created) {
		if (grow_array(&tree->all, tree->count, sizeof(struct branch *)))
			return NULL;
		tree->all[tree->count++] = branch;
		*branch = (struct branch){ .function = function,
					   .parent = parent,
					   .depth = parent->depth + 1 };
	}
	branch->total.samples += cost->samples;
	branch->total.weight += cost->weight;
	return branch;
}

static int add_stack(const struct node *leaf, void *context)
{
	struct tree *tree = context;
	const struct function *path[MAX_NAMED_DEPTH + GROUP_KEYS]; /* innermost first */
	struct branch *branch = &tree->root;
	size_t length = 0, frames = 0, first = 0;

	for (const struct node *node = leaf; node->function; node = node->parent) {
		path[length++] = node->function;
		frames += node->function->kind != FUNCTION_GROUP;
	}
	/* Without --group-by all comms are merged, but a sample with no frame keeps its comm. */
	if (frames && !tree->profile->options->grouping.count)
		length = frames;
	while (length > frames)
		branch = descend(tree, branch, path[--length], &leaf->self);

	if (!tree->is_inverted) {
		while (length)
			branch = descend(tree, branch, path[--length], &leaf->self);
		if (branch)
			branch->self_weight += leaf->self.weight;
		return branch ? 0 : -ENOMEM;
	}
	while (first + 1 < frames && !frame_filter_is_focus(tree->profile->filter, path[first]))
		first++;
	for (size_t i = first; branch && i < frames; i++) {
		branch = descend(tree, branch, path[i], &leaf->self);
		if (branch && !first)
			branch->self_weight += leaf->self.weight;
	}
	return branch ? 0 : -ENOMEM;
}

/* A parent sorts before its children, so the first N rows of this order always form a tree. */
static int compare_totals(const void *left, const void *right)
{
	const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;

	if (a->total.weight != b->total.weight)
		return COMPARE(b->total.weight, a->total.weight);
	return COMPARE(a->depth, b->depth) ?: function_compare(a->function, b->function);
}

static int compare_selves(const void *left, const void *right)
{
	const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;

	return COMPARE(b->self_weight, a->self_weight) ?: compare_totals(left, right);
}

/* Links the heaviest branches to their parents, in the order of output. Returns how many. */
static size_t link_branches(struct tree *tree)
{
	const struct report_options *options = tree->profile->options;
	const size_t shown = MIN(tree->count, options->limit ?: SIZE_MAX);

	qsort(tree->all, tree->count, sizeof(struct branch *), compare_totals);
	if (options->sort == SORT_SELF)
		qsort(tree->all, shown, sizeof(struct branch *), compare_selves);
	tree->file_width = (int)strlen("FILE");
	for (size_t i = shown; i--;) {
		struct branch *branch = tree->all[i];

		branch->next_sibling = TAKE(branch->parent->first_child, branch);
		tree->file_width = MAX(tree->file_width, (int)strlen(branch->function->file));
	}
	return shown;
}

static void write_children(const struct tree *tree, const struct branch *parent, FILE *out)
{
	const struct profile *profile = tree->profile;

	for (const struct branch *row = parent->first_child; row; row = row->next_sibling) {
		fprintf(out, "%6.2f%% %6.2f%% %9llu", profile_share(profile, row->total.weight),
			profile_share(profile, row->self_weight), row->total.samples);
		text_write_cpu_cells(profile, row->total.weight, out);
		fprintf(out, "  %-*s  %*s%s\n", tree->file_width,
			*row->function->file ? row->function->file : "-", 2 * (int)parent->depth,
			"", row->function->name);
		write_children(tree, row, out);
	}
}

static int write_tree(const struct profile *profile, bool is_inverted, FILE *out)
{
	AUTO(tree_release) struct tree tree = { .profile = profile, .is_inverted = is_inverted };
	int err = profile_each_leaf(&profile->root, add_stack, &tree);
	size_t shown;

	if (err)
		return err;
	fprintf(out, "# %s\n# %s\n", profile->title, profile->summary);
	if (!tree.count)
		return 0;
	shown = link_branches(&tree);
	fprintf(out, "%7s %7s %9s", "TOTAL", "SELF", "SAMPLES");
	text_write_cpu_headings(profile, out);
	fprintf(out, "  %-*s  FUNCTION, then its %s\n", tree.file_width, "FILE",
		is_inverted ? "callers" : "callees");
	write_children(&tree, &tree.root, out);
	text_write_omitted(tree.count - shown, out);
	runtimes_write_text(&profile->runtimes, "# ", out);
	return text_write_unnamed(profile, out);
}

int tree_write(const struct profile *profile, FILE *out)
{
	return write_tree(profile, false, out);
}

int callers_write(const struct profile *profile, FILE *out)
{
	return write_tree(profile, true, out);
}
