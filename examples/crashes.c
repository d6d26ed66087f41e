// SPDX-License-Identifier: MIT
/* crashes [NAME]: prints a line for each crash and OOM kill that a monitor has recorded. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>

static int print_crash(const struct perfpin_exit *exit, void *context)
{
	const struct perfpin_exit_cause *cause = &exit->details->cause;

	(void)context;
	if (cause->kind == PERFPIN_EXIT_CRASH || cause->kind == PERFPIN_EXIT_OOM)
		printf("pid %u: signal %u, with a stack of %u frames\n", exit->entry->pid,
		       cause->signal, exit->entry->user.depth);
	return 0;
}

int main(int argc, char **argv)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .name = argc > 1 ? argv[1] : NULL };
	struct perfpin_reader *reader = NULL;
	int err = perfpin_reader_open(&opts, &reader);

	if (!err)
		err = perfpin_reader_exits(reader, 0, UINT64_MAX, print_crash, NULL);
	if (err)
		fprintf(stderr, "crashes: %s\n", strerror(-err));
	perfpin_reader_close(reader);
	return err ? 1 : 0;
}
