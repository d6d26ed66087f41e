// SPDX-License-Identifier: MIT
/*
 * totals NAME|FILE.snap: prints each cgroup's CPU time, and how many samples the profile has.
 *
 *   cc totals.c $(pkg-config --cflags --libs perfpin)
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/perfpin.h>

static int print_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	printf("%llu ns in %s\n", cgroup->total->cpu_ns, cgroup->path);
	return 0;
}

static int add_count(const struct perfpin_entry *entry, void *samples)
{
	*(__u64 *)samples += entry->count;
	return 0;
}

int main(int argc, char **argv)
{
	struct perfpin_reader_opts opts = { .size = sizeof(opts) };
	struct perfpin_reader *reader = NULL;
	__u64 samples = 0;
	int err;

	if (argc != 2)
		errx(2, "usage: totals NAME|FILE.snap");
	/* A monitor's name has no dot. */
	if (strchr(argv[1], '.'))
		opts.snapshot = argv[1];
	else
		opts.name = argv[1];

	err = perfpin_reader_open(&opts, &reader);
	if (err)
		errx(1, "cannot open %s: %s", argv[1], strerror(-err));
	err = perfpin_reader_cgroups(reader, print_cgroup, NULL);
	if (!err)
		err = perfpin_reader_counts(reader, 0, UINT64_MAX, add_count, &samples);
	perfpin_reader_close(reader);
	if (err)
		errx(1, "cannot read %s: %s", argv[1], strerror(-err));
	printf("%llu samples\n", samples);
	return 0;
}
