// SPDX-License-Identifier: MIT
/*
 * agent NAME DIRECTORY SECONDS [SOCKET]: ships a monitor's profile, as one file of folded stacks
 * for every SECONDS. Each sample is in exactly one file, however often this is killed, and it goes
 * on with the next monitor of that name. The guide "Writing an agent" explains it.
 *
 *   cc agent.c $(pkg-config --cflags --libs perfpin)
 */
#define _GNU_SOURCE 1
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfpin/counts.h>
#include <perfpin/symbolizer.h>

struct stack {
	__u64 count;
	char text[];
};

static struct perfpin_counts_cursor *cursor;
static struct perfpin_symbolizer *symbolizer;
static void *stacks; /* of this batch: a tree for tsearch() */

static void check(int result, const char *what)
{
	if (result)
		errx(1, "cannot %s: %s", what, strerror(-result));
}

static int compare_stacks(const void *a, const void *b)
{
	return strcmp(((const struct stack *)a)->text, ((const struct stack *)b)->text);
}

/* A stack has an entry for each window, CPU, process and instruction, so they are added up. */
static int add_entry(const struct perfpin_entry *entry, void *context)
{
	struct stack *stack, **found;
	const char *text;

	/* Two events do not add up to a profile, so this ships the first, as a report does. */
	if (entry->event)
		return 0;
	check(perfpin_symbolizer_fold(symbolizer, perfpin_counts_cursor_reader(cursor), entry,
				      &text),
	      "name a stack");
	stack = calloc(1, sizeof(*stack) + strlen(text) + 1);
	if (stack)
		memcpy(stack->text, text, strlen(text) + 1);
	found = stack ? tsearch(stack, &stacks, compare_stacks) : NULL;
	if (!found)
		errx(1, "out of memory");
	(*found)->count += entry->count;
	if (*found != stack)
		free(stack);
	return 0;
}

static FILE *begin_file(void)
{
	FILE *file = fopen(".new", "we");

	if (!file)
		err(1, "cannot create a file");
	return file;
}

/* The file appears whole or not at all. */
static void commit_file(FILE *file, const char *name)
{
	if (ferror(file) || fclose(file) || rename(".new", name))
		err(1, "cannot write %s", name);
}

static void save_position(void)
{
	char position[PERFPIN_COUNTS_POSITION_SIZE];
	size_t size = sizeof(position);
	FILE *file = begin_file();

	check(perfpin_counts_cursor_save(cursor, position, &size), "save the position");
	fwrite(position, 1, size, file);
	commit_file(file, "position");
}

static void write_stack(const void *node, VISIT order, void *file)
{
	const struct stack *stack = *(struct stack *const *)node;

	if (order == postorder || order == leaf)
		fprintf(file, "%s %llu\n", stack->text, stack->count);
}

/* If a kill comes before the position is saved, the next run replaces the file, by its id. */
static void ship(const struct perfpin_batch *batch)
{
	char name[sizeof(batch->id) + sizeof(".folded")];
	FILE *file = begin_file();

	twalk_r(stacks, write_stack, file);
	tdestroy(stacks, free);
	stacks = NULL;
	snprintf(name, sizeof(name), "%s.folded", batch->id);
	commit_file(file, name);
}

static int print_problem(enum perfpin_problem problem, const char *message, void *context)
{
	warnx("%s", message);
	return 0;
}

static void open_cursor(const char *name, const char *socket, __u64 interval_ns)
{
	char position[PERFPIN_COUNTS_POSITION_SIZE];
	const struct perfpin_reader_opts monitor = {
		.size = sizeof(monitor),
		.name = name,
		.socket = socket,
		.flags = PERFPIN_READ_DEEP_STACKS | PERFPIN_READ_RUNTIME_FRAMES,
	};
	struct perfpin_counts_cursor_opts opts = { .size = sizeof(opts),
						   .position = position,
						   .interval_ns = interval_ns,
						   .flags = PERFPIN_COUNTS_FOLLOW };
	FILE *saved = fopen("position", "re");

	if (saved) {
		opts.position_size = fread(position, 1, sizeof(position), saved);
		fclose(saved);
	} else if (errno != ENOENT) {
		err(1, "cannot read the position");
	}
	check(perfpin_counts_cursor_open(&monitor, &opts, &cursor), "open the monitor");
	/* Where the first batch begins must not depend on when it is read. */
	save_position();
}

int main(int argc, char **argv)
{
	struct pollfd ready = { .events = POLLIN };
	const struct perfpin_batch *batch;

	if (argc < 4 || argc > 5)
		errx(2, "usage: agent NAME DIRECTORY SECONDS [SOCKET]");
	if (chdir(argv[2]))
		err(1, "cannot use %s", argv[2]);
	check(perfpin_symbolizer_new(NULL, &symbolizer), "make a symbolizer");
	open_cursor(argv[1], argv[4], strtoull(argv[3], NULL, 10) * 1000000000);

	ready.fd = perfpin_counts_cursor_fd(cursor);
	while (poll(&ready, 1, -1) >= 0 || errno == EINTR) {
		int result = perfpin_counts_cursor_read(cursor, add_entry, NULL, &batch);

		if (result == -EAGAIN)
			continue;
		check(result, "read the monitor");
		if (batch->lost)
			warnx("%llu samples were overwritten before they were read", batch->lost);
		if (batch->flags & PERFPIN_BATCH_MISSED_END)
			warnx("the last monitor was stopped before its end was read");
		if (stacks)
			ship(batch);
		save_position();
		check(perfpin_reader_check(perfpin_counts_cursor_reader(cursor), print_problem,
					   NULL),
		      "check the monitor");
	}
	err(1, "cannot wait");
}
