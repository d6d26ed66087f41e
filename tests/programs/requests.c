// SPDX-License-Identifier: MIT
/*
 * A server whose threads set a trace id for each request.
 *
 * requests faults N: each of 4 threads serves N requests. A trace id is the thread's id and the
 *   request's number, and the span id is that number. Request n takes 1 + n % 3 faults in
 *   serve(), and one more follows in idle(), outside any trace.
 * requests split N: each thread serves N requests that spin and sleep alike. Three in four are of
 *   trace aa...a, and the rest of bb...b. Each prints "heavy" or "light", and the ns that it slept.
 *
 * With -DFROM_LIBRARY, the two functions come from the library $TRACER. If $FIRST_TRACER is set,
 * that library sets an id first, and is unloaded.
 */
#include <dlfcn.h>
#include <endian.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "program.h"

#ifdef FROM_LIBRARY
static void (*perfpin_trace_set)(const uint8_t *trace_id, const uint8_t *span_id, uint8_t flags);
static void (*perfpin_trace_clear)(void);

static void *open_tracer(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	perfpin_trace_set = dlsym(library, "perfpin_trace_set");
	perfpin_trace_clear = dlsym(library, "perfpin_trace_clear");
	return library;
}

static void load_tracer(void)
{
	struct fresh_pages pages = fresh_pages();
	const uint8_t id[16] = { 1 };

	if (getenv("FIRST_TRACER")) {
		void *first = open_tracer(getenv("FIRST_TRACER"));

		perfpin_trace_set(id, id, 1);
		fault_once(&pages);
		dlclose(first);
	}
	open_tracer(getenv("TRACER"));
}
#else
#include <perfpin/thread_context.h>

static void load_tracer(void)
{
}
#endif

#define THREADS 4

void serve(struct fresh_pages *pages, long faults);
void idle(struct fresh_pages *pages);

static long requests;

/* This makes the block of thread-local variables larger than its contents, and oddly so. */
__thread char aligned[3] __attribute__((aligned(64))) = { 1 };

NAMED void serve(struct fresh_pages *pages, long faults)
{
	while (faults--)
		fault_once(pages);
}

NAMED void idle(struct fresh_pages *pages)
{
	fault_once(pages);
}

static void *serve_faults(void *unused)
{
	struct fresh_pages pages = fresh_pages();

	for (long n = 1; n <= requests; n++) {
		const uint64_t id[] = { htobe64(gettid()), htobe64(n) };

		perfpin_trace_set((const uint8_t *)id, (const uint8_t *)&id[1], 1);
		serve(&pages, 1 + n % 3);
		perfpin_trace_clear();
		idle(&pages);
	}
	return NULL;
}

static void *serve_split(void *unused)
{
	uint8_t id[16];

	for (long n = 0; n < requests; n++) {
		int64_t began_ns;

		memset(id, n % 4 ? 0xaa : 0xbb, sizeof(id));
		perfpin_trace_set(id, id, 1);
		burn_ms(10);
		began_ns = clock_ns(CLOCK_MONOTONIC);
		usleep(50000);
		printf("%s %lld\n", n % 4 ? "heavy" : "light",
		       (long long)(clock_ns(CLOCK_MONOTONIC) - began_ns));
		perfpin_trace_clear();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	requests = number_argument(argc, argv, 2);
	load_tracer();
	page_in_code();
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL,
			       strcmp(argv[1], "split") ? serve_faults : serve_split, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
