// SPDX-License-Identifier: MIT
/*
 * batches CGROUP COUNT: causes COUNT batches of page faults there, 34 frames deep. Prints "fastest"
 * and the nanoseconds for a fault in the batch that a noisy machine has disturbed least.
 *
 * A virtual CPU can run at half its speed for seconds, so each batch first waits for it to be near
 * the best speed that any run has seen. That is kept in the file best-time.
 */
#include <stdio.h>
#include <sys/param.h>

#include "tests/programs/program.h"

#define BATCH 1024
/* Without touch(), main() and the three frames that lead to main(). */
#define DEPTH 29
/* For all the batches together. */
#define LONGEST_WAIT_NS 700000000L

static int64_t *map_best_time(void)
{
	int file = open("best-time", O_RDWR | O_CREAT, 0600);
	int64_t *best;

	if (file < 0 || ftruncate(file, sizeof(*best)))
		err(1, "best-time");
	best = mmap(NULL, sizeof(*best), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (best == MAP_FAILED)
		err(1, "mmap");
	close(file);
	return best;
}

/* Having the kernel fill in pages is like taking faults, but no profiler sees it. */
static int is_fast(const struct fresh_pages *pages, int64_t *best)
{
	const int64_t began = clock_ns(CLOCK_MONOTONIC);
	int64_t took;

	if (madvise((void *)pages->base, FRESH_PAGES * pages->page_size, MADV_POPULATE_WRITE) ||
	    madvise((void *)pages->base, FRESH_PAGES * pages->page_size, MADV_DONTNEED))
		err(1, "madvise");
	took = clock_ns(CLOCK_MONOTONIC) - began;
	if (!*best || took < *best)
		*best = took;
	return took < *best * 3 / 2;
}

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
	const struct fresh_pages probe = fresh_pages();
	const int64_t deadline = clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
	int64_t fastest = INT64_MAX, *best = map_best_time();

	enter_cgroup(argv[1]);
	page_in_code();
	while (count--) {
		int64_t began, took;

		while (!is_fast(&probe, best) && clock_ns(CLOCK_MONOTONIC) < deadline)
			;
		began = clock_ns(CLOCK_MONOTONIC);
		descend(&pages, DEPTH);
		took = clock_ns(CLOCK_MONOTONIC) - began;
		fastest = MIN(fastest, took);
	}
	printf("fastest %.1f\n", (double)fastest / BATCH);
	return 0;
}
