// SPDX-License-Identifier: MIT
/* What the table of functions and the trees share: the columns of CPU time, and the footers. */
#include "formats/exporters.h"

#define MAX_NAMED_FILES 5
#define LEAST_SHARE	1.0 /* in percent */

void text_write_cpu_headings(const struct profile *profile, FILE *out)
{
	if (profile->event->kind == PERFPIN_EVENT_CLOCK)
		fprintf(out, " %9s %7s", "SECONDS", profile->has_waits ? "THREADS" : "CORES");
	else if (profile_is_of_bytes(profile))
		fprintf(out, " %10s", "ADDED");
}

void text_write_cpu_cells(const struct profile *profile, __u64 weight, FILE *out)
{
	if (profile->event->kind == PERFPIN_EVENT_CLOCK)
		fprintf(out, " %9.2f %7.3f", (double)weight / NSEC_PER_SEC,
			(double)weight / (double)profile->duration_ns);
	else if (profile_is_of_bytes(profile))
		fprintf(out, " %10s", format_size(weight).text);
}

void text_write_omitted(size_t rows, FILE *out)
{
	if (rows)
		fprintf(out, "# --limit leaves out %zu more row%s\n", rows, rows == 1 ? "" : "s");
}

bool function_is_in_c_library(const struct function *function)
{
	static const char *const prefixes[] = { "libc.so", "libc-", "libpthread", "ld-musl-" };

	for_each_row(prefix, prefixes)
		if (after_prefix(function->file, *prefix))
			return true;
	return false;
}

struct unnamed_file {
	const char *name;
	__u64 weight;
};

struct unnamed_files {
	struct dict by_name;
	struct unnamed_file **all;
	size_t count;
};

static void unnamed_files_release(struct unnamed_files *files)
{
	dict_clear(&files->by_name, NULL);
	free(files->all);
}

static int add_unnamed_leaf(const struct node *leaf, void *context)
{
	const struct function *function = leaf->function;
	struct unnamed_files *files = context;
	struct unnamed_file *file;

	/* A wait counts for the code that called the C library. */
	for (const struct node *node = leaf; wait_site_of(leaf) && node->function;
	     node = node->parent) {
		function = node->function;
		if (function->kind == FUNCTION_USER && !function_is_in_c_library(function))
			break;
	}

	/* No debug package names the code of [vdso], [kernel] or a JIT. */
	if (!function->is_unnamed || !*function->file || *function->file == '[' ||
	    function->kind != FUNCTION_USER)
		return 0;
	file = dict_get(&files->by_name, function->file, strlen(function->file), sizeof(*file),
			NULL);
	if (!file)
		return -ENOMEM;
	if (!file->name) {
		if (grow_array(&files->all, files->count, sizeof(struct unnamed_file *)))
			return -ENOMEM;
		files->all[files->count++] = file;
		file->name = function->file;
	}
	file->weight += leaf->self.weight;
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct unnamed_file *const *a = left, *const *b = right;

	return COMPARE((*b)->weight, (*a)->weight) ?: strcmp((*a)->name, (*b)->name);
}

int text_write_unnamed(const struct profile *profile, FILE *out)
{
	AUTO(unnamed_files_release) struct unnamed_files files = {};
	int err = profile_each_leaf(&profile->root, add_unnamed_leaf, &files);
	size_t shown;

	if (err || !files.count)
		return err;
	qsort(files.all, files.count, sizeof(struct unnamed_file *), compare_files);
	for (shown = 0; shown < MIN(files.count, MAX_NAMED_FILES); shown++) {
		const double share = profile_share(profile, files.all[shown]->weight);

		if (share < LEAST_SHARE)
			break;
		fprintf(out, "%s %s (%.1f%%)", shown ? "," : "# code with no symbol is in",
			files.all[shown]->name, share);
	}
	if (shown)
		fputs("\n# to name it, install the debug package (-dbgsym or -debuginfo), set DEBUGINFOD_URLS, or give --symbols DIR\n",
		      out);
	return 0;
}
