// SPDX-License-Identifier: MIT
/* forks COUNT STATUS: forks children that exit at once, and prints the nanoseconds that each took. */
#include <stdio.h>
#include <sys/wait.h>

#include "program.h"

int main(int argc, char **argv)
{
	const long count = number_argument(argc, argv, 1), status = number_argument(argc, argv, 2);
	const int64_t began_ns = clock_ns(CLOCK_MONOTONIC);

	for (long i = 0; i < count; i++) {
		const pid_t child = fork();

		if (child == 0)
			_exit((int)status);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "fork");
	}
	printf("%ld\n", (long)((clock_ns(CLOCK_MONOTONIC) - began_ns) / count));
	return 0;
}
