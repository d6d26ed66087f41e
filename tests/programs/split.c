// SPDX-License-Identifier: MIT
/* split MS: spends that much CPU time, three quarters of it in heavy() and the rest in light(). */
#include "program.h"

static struct cpu_timer timer;

/* Both callers share one loop, because two copies of it can run at different speeds. */
static NAMED void work(long rounds, int times)
{
	while (times-- && cpu_timer_running(&timer))
		burn(rounds);
}

static NAMED void heavy(long rounds)
{
	work(rounds, 3);
}

static NAMED void light(long rounds)
{
	work(rounds, 1);
}

int main(int argc, char **argv)
{
	timer = cpu_timer_start(number_argument(argc, argv, 1));
	/* The turns vary in length, so that they cannot fall into step with the sampler. */
	for (unsigned int turn = 0; timer.left_ns > 0; turn++) {
		long rounds = 60000 + turn * 7919 % 60000;

		heavy(rounds);
		light(rounds);
	}
	return 0;
}
