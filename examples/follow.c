// SPDX-License-Identifier: MIT
/*
 * follow NAME STATE [SOCKET]: prints a monitor's samples as they come, until none has for a second.
 * It saves its position in the file STATE after each read, so the next run goes on from there.
 * If it is killed, that run repeats at most the samples of one read.
 *
 *   cc follow.c $(pkg-config --cflags --libs perfpin)
 */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>

static char position[128 * 1024];

static void check(int result, const char *what)
{
	if (result)
		errx(1, "cannot %s: %s", what, strerror(-result));
}

/* Names are raw bytes: a real agent escapes them for its own format. */
static int print_sample(const struct perfpin_entry *entry, void *context)
{
	const struct perfpin_frame *leaf = entry->user.frames;

	if (entry->lost)
		printf("lost %llu\n", entry->lost);
	else if (entry->user.depth && leaf->file)
		printf("sample %u %s %s+%#llx\n", entry->pid, entry->comm, leaf->file->path,
		       leaf->offset);
	else
		printf("sample %u %s\n", entry->pid, entry->comm);
	return 0;
}

/* Returns NULL if there is no saved position in this monitor. */
static struct perfpin_cursor *resume(struct perfpin_reader *reader, const char *path)
{
	struct perfpin_cursor *cursor;
	FILE *state = fopen(path, "r");
	size_t size;

	if (!state)
		return NULL;
	size = fread(position, 1, sizeof(position), state);
	fclose(state);
	return perfpin_cursor_resume(reader, position, size, &cursor) ? NULL : cursor;
}

/* The samples go out before the position that says so, and a rename leaves no half-written file. */
static void save(const struct perfpin_cursor *cursor, const char *path)
{
	size_t size = sizeof(position);
	char temporary[PATH_MAX];
	FILE *state;

	check(fflush(stdout) ? -errno : 0, "print");
	check(perfpin_cursor_save(cursor, position, &size), "save the cursor");
	snprintf(temporary, sizeof(temporary), "%s.new", path);
	state = fopen(temporary, "w");
	if (!state || !fwrite(position, size, 1, state) || fclose(state) || rename(temporary, path))
		err(1, "cannot write %s", path);
}

int main(int argc, char **argv)
{
	struct perfpin_reader_opts opts = { .size = sizeof(opts) };
	struct perfpin_reader *reader;
	struct perfpin_cursor *cursor;

	if (argc < 3)
		errx(2, "usage: follow NAME STATE [SOCKET]");
	opts.name = argv[1];
	opts.socket = argv[3];
	check(perfpin_reader_open(&opts, &reader), "open the monitor");
	cursor = resume(reader, argv[2]);
	if (!cursor)
		check(perfpin_cursor_open(reader, 0, &cursor), "open a cursor");

	while (perfpin_cursor_wait(cursor, 1000) == 0) {
		check(perfpin_cursor_read(cursor, print_sample, NULL), "read");
		save(cursor, argv[2]);
		/* Otherwise memory would grow with every binary and JIT process that is sampled. */
		perfpin_reader_forget_files(reader);
	}
	perfpin_cursor_close(cursor);
	perfpin_reader_close(reader);
	return 0;
}
