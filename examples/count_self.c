// SPDX-License-Identifier: MIT
/*
 * count_self [EVENTS]: a program that measures a part of itself, with no monitor.
 *
 *   cc count_self.c $(pkg-config --cflags --libs perfpin) && ./a.out '{cycles,instructions}:u'
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <perfpin/counters.h>

#define MAX_EVENTS 64

static void work(void)
{
	static volatile char memory[4 << 20];

	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = 1;
}

static void check(int err, const char *events)
{
	if (err)
		errx(1, "cannot count %s: %s", events, strerror(-err));
}

static int read_all(const struct perfpin_counters *set, struct perfpin_reading *readings)
{
	int err = 0;

	for (size_t i = 0; !err && perfpin_counters_name(set, i); i++)
		err = perfpin_counters_read(set, i, 0, 0, &readings[i]);
	return err;
}

int main(int argc, char **argv)
{
	struct perfpin_reading before[MAX_EVENTS] = {}, after[MAX_EVENTS] = {};
	const char *events = argc > 1 ? argv[1] : "page-faults:u";
	struct perfpin_counters *set = NULL;

	check(perfpin_counters_new(events, &set), events);
	check(perfpin_counters_open(set, NULL), events);
	check(perfpin_counters_mmap(set), events);
	check(perfpin_counters_enable(set), events);
	check(read_all(set, before), events);
	work();
	check(read_all(set, after), events);

	for (size_t i = 0; perfpin_counters_name(set, i); i++) {
		const char *name = perfpin_counters_name(set, i);
		__u64 count;

		if (perfpin_reading_delta(&before[i], &after[i], &count))
			printf("%s not measured\n", name);
		else
			printf("%s %llu by %s\n", name, count,
			       after[i].direct ? "register" : "read()");
	}
	perfpin_counters_free(set);
	return 0;
}
