// SPDX-License-Identifier: MIT
/*
 * file_ids [SNAPSHOT]: prints the path and build id of each file in the user stacks of a monitor or
 * a snapshot, as libperfpin gives them once it has visited every count.
 */
#include <search.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>

#include "program.h"

static int compare_files(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static int note_files(const struct perfpin_entry *entry, void *files)
{
	for (__u32 i = 0; i < entry->user.depth; i++)
		if (entry->user.frames[i].kind == PERFPIN_FRAME_FILE)
			tsearch(entry->user.frames[i].file, files, compare_files);
	return 0;
}

static void print_file(const void *node, VISIT visit, int depth)
{
	const struct perfpin_file *file = *(const struct perfpin_file *const *)node;

	if (visit == postorder || visit == leaf)
		printf("%s %s\n", file->path, file->build_id ?: "none");
}

int main(int argc, char **argv)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts), .snapshot = argv[1] };
	struct perfpin_reader *reader;
	void *files = NULL;
	int error = perfpin_reader_open(&opts, &reader);

	if (!error)
		error = perfpin_reader_counts(reader, 0, UINT64_MAX, note_files, &files);
	if (error)
		errx(1, "cannot read: %s", strerror(-error));
	twalk(files, print_file);
	return 0;
}
