// SPDX-License-Identifier: MIT
/*
 * follow NAME STATE [SOCKET]: prints a monitor's samples as they come, until none has for a second.
 * It keeps its place in the file STATE, so the next run goes on from there.
 *
 *   cc follow.c $(pkg-config --cflags --libs perfpin)
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>

static char place[128 * 1024];

static void check(int err, const char *what)
{
	if (err)
		errx(1, "cannot %s: %s", what, strerror(-err));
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

int main(int argc, char **argv)
{
	struct perfpin_reader_opts opts = { .size = sizeof(opts) };
	struct perfpin_reader *reader;
	struct perfpin_cursor *cursor;
	size_t size = 0;
	FILE *state;

	if (argc < 3)
		errx(2, "usage: follow NAME STATE [SOCKET]");
	opts.name = argv[1];
	opts.socket = argv[3];
	check(perfpin_reader_open(&opts, &reader), "open the monitor");

	state = fopen(argv[2], "r");
	if (state) {
		size = fread(place, 1, sizeof(place), state);
		fclose(state);
	}
	if (perfpin_cursor_resume(reader, place, size, &cursor))
		check(perfpin_cursor_open(reader, 0, &cursor), "open a cursor");

	while (perfpin_cursor_wait(cursor, 1000) == 0)
		check(perfpin_cursor_read(cursor, print_sample, NULL), "read");

	size = sizeof(place);
	check(perfpin_cursor_save(cursor, place, &size), "save the cursor");
	state = fopen(argv[2], "w");
	check(!state || !fwrite(place, size, 1, state) || fclose(state) ? -errno : 0,
	      "keep the place");
	perfpin_cursor_close(cursor);
	perfpin_reader_close(reader);
	return 0;
}
