// SPDX-License-Identifier: MIT
/*
 * waits NAME|FILE.snap [SOCKET]: prints how long threads were off the CPU, in each state. Of a live
 * monitor, this covers the waits that have ended.
 *
 *   cc waits.c $(pkg-config --cflags --libs perfpin)
 */
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>
#include <perfpin/waits.h>

static const char *const state_names[PERFPIN_WAIT_STATES] = {
	[PERFPIN_WAIT_SLEEPING] = "sleeping",
	[PERFPIN_WAIT_UNINTERRUPTIBLE] = "uninterruptible",
	[PERFPIN_WAIT_RUNNABLE] = "runnable",
	[PERFPIN_WAIT_THROTTLED] = "throttled",
};

static int add_wait(const struct perfpin_entry *entry, void *context)
{
	const struct perfpin_wait *wait = entry->details;
	__u64 *totals_ns = context;

	if (entry->details_size >= sizeof(*wait) && wait->state < PERFPIN_WAIT_STATES)
		totals_ns[wait->state] += entry->weight;
	return 0;
}

int main(int argc, char **argv)
{
	struct perfpin_reader_opts opts = { .size = sizeof(opts), .store = PERFPIN_STORE_WAITS };
	__u64 totals_ns[PERFPIN_WAIT_STATES] = { 0 };
	struct perfpin_reader *reader = NULL;
	int err;

	if (argc != 2 && argc != 3)
		errx(2, "usage: waits NAME|FILE.snap [SOCKET]");
	/* A monitor's name has no dot. */
	if (strchr(argv[1], '.'))
		opts.snapshot = argv[1];
	else
		opts.name = argv[1];
	opts.socket = argv[2];

	err = perfpin_reader_open(&opts, &reader);
	if (err == -ENOMSG)
		errx(1, "%s has no waits; they need -e off-cpu", argv[1]);
	if (err)
		errx(1, "cannot open %s: %s", argv[1], strerror(-err));
	err = perfpin_reader_counts(reader, 0, UINT64_MAX, add_wait, totals_ns);
	perfpin_reader_close(reader);
	if (err)
		errx(1, "cannot read %s: %s", argv[1], strerror(-err));
	for (int state = 0; state < PERFPIN_WAIT_STATES; state++)
		printf("%llu ms %s\n", totals_ns[state] / 1000000, state_names[state]);
	return 0;
}
