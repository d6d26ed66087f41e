// SPDX-License-Identifier: MIT
/*
 * volley ROUNDS CGROUP CGROUP: two processes, one in each, wake each other through pipes. On one
 * CPU that is two switches a round. Prints the nanoseconds for each in the fastest batch, which a
 * noisy machine has disturbed least.
 */
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "program.h"

#define BATCH 500

static void play(int in, int out, long rounds)
{
	char ball;

	while (rounds--)
		if (read(in, &ball, 1) != 1 || write(out, &ball, 1) != 1)
			errx(1, "the other side has gone");
}

int main(int argc, char **argv)
{
	long rounds = roundup(number_argument(argc, argv, 1), BATCH);
	int there[2], back[2];
	int64_t fastest = INT64_MAX;

	if (argc != 4 || pipe(there) || pipe(back) || write(there[1], "", 1) != 1)
		errx(2, "see the top of volley.c");
	if (fork() == 0) {
		enter_cgroup(argv[3]);
		play(there[0], back[1], rounds + 1);
		return 0;
	}
	enter_cgroup(argv[2]);
	play(back[0], there[1], 1);
	for (long done = 0; done < rounds; done += BATCH) {
		int64_t began = clock_ns(CLOCK_MONOTONIC);

		play(back[0], there[1], BATCH);
		fastest = MIN(fastest, clock_ns(CLOCK_MONOTONIC) - began);
	}
	printf("%.1f\n", (double)fastest / 2 / BATCH);
	return wait(NULL) < 0;
}
