// SPDX-License-Identifier: MIT
/* split MS: spends that much CPU time, three quarters of it in heavy() and the rest in light(). */
#include "program.h"

/* The same loop for both, because two copies can run at different speeds. */
static NAMED void work(long rounds)
{
	burn(rounds);
}

static NAMED void heavy(long rounds)
{
	work(3 * rounds);
}

static NAMED void light(long rounds)
{
	work(rounds);
}

int main(int argc, char **argv)
{
	int64_t end = cpu_ms() + number_argument(argc, argv, 1);

	/* Uneven turns, so that they cannot fall into step with the sampler. */
	for (unsigned int turn = 0; cpu_ms() < end; turn++) {
		long rounds = 200000 + turn * 7919 % 200000;

		heavy(rounds);
		light(rounds);
	}
	return 0;
}
