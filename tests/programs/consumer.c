// SPDX-License-Identifier: MIT
/*
 * consumer [-s SOCKET] [-i SNAPSHOT] [-w] [-d] COMMAND: uses the library as an agent would. -w
 * reads the waits, and -d demangles.
 *
 *   fold     prints each entry as a folded stack, with its count
 *   frames   prints each frame: name, function, path, build id, address, line, flags, kind of wait
 *   exits    prints each exit as `fold` does
 *   check    prints each problem, with its number
 *   follow   prints each single sample as `fold` does, when the cursor's descriptor says so
 *   batches  for each line of input, reads the batches that are due, and prints their entries as
 *            `fold` does, then "batch ID SAMPLES LOST FLAGS" for each, and then "end ERRNO"
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include <perfpin/counts.h>
#include <perfpin/symbolizer.h>

static struct perfpin_symbolizer *symbolizer;
static struct perfpin_counts_cursor *cursor;

static void check(int result)
{
	if (result)
		errx(1, "%s", strerrorname_np(-result));
}

static char *demangle(const char *symbol)
{
	return cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

static int print_folded(const struct perfpin_entry *entry, void *reader)
{
	const char *text;

	check(perfpin_symbolizer_fold(symbolizer, reader ?: perfpin_counts_cursor_reader(cursor),
				      entry, &text));
	printf("%s %llu\n", text, entry->count);
	return 0;
}

static int print_frames(const struct perfpin_entry *entry, void *reader)
{
	const struct perfpin_named_stack *stack;

	check(perfpin_symbolizer_name(symbolizer, reader, entry, &stack));
	for (size_t i = 0; i < stack->depth; i++) {
		const struct perfpin_named_frame *frame = &stack->frames[i];

		printf("%s\t%s\t%s\t%s\t%llx\t%u\t%u\t%s\n", frame->name, frame->function,
		       frame->path, frame->build_id, frame->address, frame->line, frame->flags,
		       stack->wait_kind ?: "");
	}
	/* The symbolizer must notice that what it knew of the reader's files has been freed. */
	perfpin_reader_forget_files(reader);
	return 0;
}

static int print_exit(const struct perfpin_exit *exit, void *reader)
{
	return print_folded(exit->entry, reader);
}

static int print_problem(enum perfpin_problem problem, const char *message, void *context)
{
	printf("%d %s\n", problem, message);
	return 0;
}

static void print_batches(const struct perfpin_reader_opts *monitor)
{
	const struct perfpin_counts_cursor_opts opts = { .size = sizeof(opts),
							 .interval_ns = 1,
							 .flags = PERFPIN_COUNTS_FOLLOW };
	const struct perfpin_batch *batch;
	char line[16];
	int result;

	check(perfpin_counts_cursor_open(monitor, &opts, &cursor));
	while (fgets(line, sizeof(line), stdin)) {
		while (!(result = perfpin_counts_cursor_read(cursor, print_folded, NULL, &batch)))
			printf("batch %s %llu %llu %llu\n", batch->id, batch->samples, batch->lost,
			       batch->flags);
		printf("end %s\n", strerrorname_np(-result));
		fflush(stdout);
	}
	perfpin_counts_cursor_close(cursor);
}

static void follow(struct perfpin_reader *reader)
{
	struct pollfd ready = { .events = POLLIN };
	struct perfpin_cursor *samples;

	check(perfpin_cursor_open(reader, 0, &samples));
	ready.fd = perfpin_cursor_fd(samples);
	while (poll(&ready, 1, -1) > 0) {
		check(perfpin_cursor_read(samples, print_folded, reader));
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	struct perfpin_reader_opts monitor = { .size = sizeof(monitor),
					       .flags = PERFPIN_READ_DEEP_STACKS |
							PERFPIN_READ_RUNTIME_FRAMES };
	struct perfpin_symbolizer_opts names = { .size = sizeof(names) };
	struct perfpin_reader *reader = NULL;
	const char *command = argv[argc - 1];

	for (int option; (option = getopt(argc, argv, "s:i:wd")) != -1;) {
		if (option == 's')
			monitor.socket = optarg;
		else if (option == 'i')
			monitor.snapshot = optarg;
		else if (option == 'w')
			monitor.store = PERFPIN_STORE_WAITS;
		else if (option == 'd')
			names.demangle = demangle;
	}
	check(perfpin_symbolizer_new(&names, &symbolizer));
	if (strcmp(command, "batches") == 0) {
		print_batches(&monitor);
		return 0;
	}
	check(perfpin_reader_open(&monitor, &reader));
	if (strcmp(command, "check") == 0)
		check(perfpin_reader_check(reader, print_problem, NULL));
	else if (strcmp(command, "exits") == 0)
		check(perfpin_reader_exits(reader, 0, -1ULL, print_exit, reader));
	else if (strcmp(command, "follow") == 0)
		follow(reader);
	else
		check(perfpin_reader_counts(reader, 0, -1ULL,
					    strcmp(command, "fold") ? print_frames : print_folded,
					    reader));
	perfpin_symbolizer_free(symbolizer);
	perfpin_reader_close(reader);
	return 0;
}
