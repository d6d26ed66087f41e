// SPDX-License-Identifier: MIT
/*
 * volley ROUNDS CGROUP CGROUP: two processes, one in each, wake each other through pipes. On one
 * CPU that is two switches a round. Prints the nanoseconds for each in the median batch, which
 * leaves out those that were interrupted.
 */
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "program.h"

#define BATCH 50

static void play(int in, int out, long rounds)
{
	char ball;

	while (rounds--)
		if (read(in, &ball, 1) != 1 || write(out, &ball, 1) != 1)
			errx(1, "the other side has gone");
}

static int compare_times(const void *a, const void *b)
{
	const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

int main(int argc, char **argv)
{
	long rounds = roundup(number_argument(argc, argv, 1), BATCH);
	long batches = rounds / BATCH, middle = batches / 2;
	int64_t *times = calloc(batches, sizeof(*times));
	int there[2], back[2];

	if (argc != 4 || !batches || !times || pipe(there) || pipe(back) ||
	    write(there[1], "", 1) != 1)
		errx(2, "see the top of volley.c");
	if (fork() == 0) {
		enter_cgroup(argv[3]);
		play(there[0], back[1], rounds + 1);
		exit(0);
	}
	enter_cgroup(argv[2]);
	play(back[0], there[1], 1);
	for (long batch = 0; batch < batches; batch++) {
		int64_t began = clock_ns(CLOCK_MONOTONIC);

		play(back[0], there[1], BATCH);
		times[batch] = clock_ns(CLOCK_MONOTONIC) - began;
	}
	qsort(times, batches, sizeof(*times), compare_times);
	printf("%.1f\n", (double)times[middle] / 2 / BATCH);
	free(times);
	return wait(NULL) < 0;
}
