// SPDX-License-Identifier: MIT
/*
 * batches CGROUP COUNT: causes COUNT batches of page faults there, 34 frames deep. Prints "fastest"
 * and the nanoseconds for a fault in the batch that a noisy machine has disturbed least.
 */
#include <stdio.h>
#include <sys/param.h>

#include "tests/programs/program.h"

#define BATCH 1024
/* Without touch(), main() and the three frames that lead to main(). */
#define DEPTH 29

static NAMED void touch(struct fresh_pages *pages)
{
	for (int i = 0; i < BATCH; i++)
		fault_once(pages);
}

static NAMED void descend(struct fresh_pages *pages, int depth)
{
	if (depth > 1)
		descend(pages, depth - 1);
	else
		touch(pages);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 2);
	struct fresh_pages pages = fresh_pages();
	int64_t fastest = INT64_MAX;

	enter_cgroup(argv[1]);
	page_in_code();
	while (count--) {
		int64_t began = clock_ns(CLOCK_MONOTONIC), took;

		descend(&pages, DEPTH);
		took = clock_ns(CLOCK_MONOTONIC) - began;
		fastest = MIN(fastest, took);
	}
	printf("fastest %.1f\n", (double)fastest / BATCH);
	return 0;
}
