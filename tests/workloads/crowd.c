// SPDX-License-Identifier: MIT
/*
 * Built with -DLAYER=N it is one of six libraries, and without it the program that calls through
 * them: crowd MS stays 32 frames deep for that long, walks over memory, and keeps giving up the CPU.
 */
#include <sched.h>

#include "tests/programs/program.h"

#define LAYERS	     6
#define MEMORY	     (4L << 20)
#define CALLS_WITHIN 4

typedef void layer_fn(void *const *next, int within);

#ifdef LAYER
layer_fn LAYER;

__attribute__((visibility("default"))) NAMED void LAYER(void *const *next, int within)
{
	if (within)
		LAYER(next, within - 1);
	else
		((layer_fn *)*next)(next + 1, CALLS_WITHIN - 1);
	KEEP_FRAME();
}
#else
layer_fn layer1, layer2, layer3, layer4, layer5, layer6;

static NAMED void walk(void *const *next, int within)
{
	static volatile char memory[MEMORY];

	if (within)
		walk(next, within - 1);
	for (long i = 0; !within && i < MEMORY; i += 64)
		memory[i]++;
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	void *const layers[LAYERS] = { layer2, layer3, layer4, layer5, layer6, walk };
	const int64_t end = clock_ns(CLOCK_MONOTONIC) + number_argument(argc, argv, 1) * 1000000;

	while (clock_ns(CLOCK_MONOTONIC) < end) {
		layer1(layers, CALLS_WITHIN - 1);
		sched_yield();
	}
	return 0;
}
#endif
