// SPDX-License-Identifier: MIT
/*
 * count_self [EVENTS]: a program that measures a part of itself, with no monitor.
 *
 *   cc count_self.c $(pkg-config --cflags --libs perfpin) && ./a.out '{cycles,instructions}:u'
 */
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
	int err = perfpin_counters_new(events, &set);

	err = err ?: perfpin_counters_open(set, NULL);
	err = err ?: perfpin_counters_mmap(set);
	err = err ?: perfpin_counters_enable(set);
	err = err ?: read_all(set, before);
	work();
	err = err ?: read_all(set, after);

	for (size_t i = 0; !err && perfpin_counters_name(set, i); i++) {
		const char *name = perfpin_counters_name(set, i);
		__u64 count;

		if (perfpin_reading_delta(&before[i], &after[i], &count))
			printf("%s not measured\n", name);
		else
			printf("%s %llu by %s\n", name, count,
			       after[i].direct ? "register" : "read()");
	}
	if (err)
		fprintf(stderr, "cannot count %s: %s\n", events, strerror(-err));
	perfpin_counters_free(set);
	return err != 0;
}
