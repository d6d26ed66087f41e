// SPDX-License-Identifier: MIT
/*
 * faults COUNT [DEPTH]: causes COUNT page faults in touch(), under DEPTH calls of descend(). With
 * COUNT 0 it goes on until SIGTERM, and with DEPTH 0 it breaks the chain of frames. Prints the
 * number of faults, and the nanoseconds for each.
 */
#include <signal.h>
#include <stdio.h>

#include "program.h"

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = 1;
}

static NAMED long touch(struct fresh_pages *pages, long count)
{
	long done = 0;

	for (; count ? done < count : !stopped; done++)
		fault_once(pages);
	return done;
}

/* Saves a zero as the caller's frame pointer, as code without frame pointers may. */
static NAMED long forget_callers(struct fresh_pages *pages, long count)
{
	void *volatile *saved = __builtin_frame_address(0);
	void *caller = *saved;
	long done;

	*saved = NULL;
	done = touch(pages, count);
	*saved = caller;
	return done;
}

static NAMED long descend(struct fresh_pages *pages, long count, long depth)
{
	long done = depth > 1 ? descend(pages, count, depth - 1) :
		    depth     ? touch(pages, count) :
				forget_callers(pages, count);

	KEEP_FRAME();
	return done;
}

/* Pages in the stack, or a deep call or a signal would add faults to those of touch(). */
static NAMED void grow_stack(void)
{
	volatile char space[128 * 1024];

	for (size_t i = 0; i < sizeof(space); i += 1024)
		space[i] = 0;
	hold_in_place(space, sizeof(space));
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1);
	struct fresh_pages pages = fresh_pages();
	int64_t began;

	stopped = 0;
	signal(SIGTERM, stop);
	grow_stack();
	page_in_code();
	hold_code_in_place();
	hold_in_place(&pages, sizeof(pages));
	hold_in_place(&stopped, sizeof(stopped));
	began = clock_ns(CLOCK_MONOTONIC);
	count = descend(&pages, count, argc > 2 ? number_argument(argc, argv, 2) : 1);
	printf("%ld %.1f\n", count, (double)(clock_ns(CLOCK_MONOTONIC) - began) / (double)count);
	return 0;
}
