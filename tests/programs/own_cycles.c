// SPDX-License-Identifier: MIT
/*
 * own_cycles direct   reads cycles through libperfpin, each time between two read() calls. Prints
 *                     the reads that were direct, and in order, and the system calls that they made
 * own_cycles time     prints the nanoseconds of a read through libperfpin, and of a read() call
 * own_cycles N        prints for each of N cycle counters its scaled rate in MHz, and the
 *                     percentage of the time that it ran
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include <perfpin/counters.h>

#include "program.h"

#define READS	     1000
#define MAX_COUNTERS 16
#define INTERVAL_MS  300 /* enough for 14 turns of 20 ms */

static void check(int err)
{
	if (err)
		errx(1, "%s", strerror(-err));
}

/* Sets *fd to the first counter's descriptor, which is the lowest free number. */
static struct perfpin_counters *start(const char *events, int *fd)
{
	struct perfpin_counters *set;

	check(perfpin_counters_new(events, &set));
	close(*fd = dup(STDERR_FILENO));
	check(perfpin_counters_open(set, NULL));
	check(perfpin_counters_mmap(set));
	check(perfpin_counters_enable(set));
	return set;
}

static __u64 by_read(int fd)
{
	__u64 words[3];

	if (read(fd, words, sizeof(words)) != sizeof(words))
		err(1, "read");
	return words[0];
}

static void read_directly(void)
{
	int cycles, calls, direct = 0, ordered = 0;
	struct perfpin_counters *set = start("cycles", &cycles);
	struct perfpin_counters *tracing = start("raw_syscalls:sys_enter", &calls);
	struct perfpin_reading reading;
	__u64 calls_before = by_read(calls);

	for (int i = 0; i < READS; i++) {
		__u64 before = by_read(cycles);

		check(perfpin_counters_read(set, 0, 0, 0, &reading));
		direct += (int)reading.direct;
		ordered += (before < reading.value) & (reading.value < by_read(cycles));
	}
	printf("%d %d %llu\n", direct, ordered, by_read(calls) - calls_before - 2ULL * READS - 1);
	perfpin_counters_free(tracing);
	perfpin_counters_free(set);
}

static void time_reads(void)
{
	int cycles;
	struct perfpin_counters *set = start("cycles", &cycles);
	int64_t began = clock_ns(CLOCK_MONOTONIC), between;
	struct perfpin_reading reading;

	for (int i = 0; i < 100 * READS; i++)
		check(perfpin_counters_read(set, 0, 0, 0, &reading));
	between = clock_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < 100 * READS; i++)
		by_read(cycles);
	if (!reading.direct)
		errx(1, "the kernel does not let this read its counters");
	printf("%.1f %.1f\n", (double)(between - began) / (100 * READS),
	       (double)(clock_ns(CLOCK_MONOTONIC) - between) / (100 * READS));
	perfpin_counters_free(set);
}

static __u64 median(const __u64 *of)
{
	return MAX(MIN(of[0], of[1]), MIN(MAX(of[0], of[1]), of[2]));
}

/* A stall of the host can skew one interval, so this takes the median of three. */
static void multiplex(long count)
{
	__u64 rates[MAX_COUNTERS][3], shares[MAX_COUNTERS][3], delta;
	struct perfpin_reading before[MAX_COUNTERS], after;
	char events[MAX_COUNTERS * sizeof("cycles")] = "", *end = events;
	struct perfpin_counters *set;
	int fd;

	for (long i = 0; i < count; i++)
		end = stpcpy(end, i ? ",cycles" : "cycles");
	set = start(events, &fd);
	for (int interval = 0; interval < 3; interval++) {
		for (long i = 0; i < count; i++)
			check(perfpin_counters_read(set, i, 0, 0, &before[i]));
		burn_ms(INTERVAL_MS);
		for (long i = 0; i < count; i++) {
			__u64 enabled_ns;

			check(perfpin_counters_read(set, i, 0, 0, &after));
			check(perfpin_reading_delta(&before[i], &after, &delta));
			enabled_ns = after.enabled_ns - before[i].enabled_ns;
			rates[i][interval] = delta * 1000 / enabled_ns;
			shares[i][interval] =
				(after.running_ns - before[i].running_ns) * 100 / enabled_ns;
		}
	}
	for (long i = 0; i < count; i++)
		printf("%llu %llu\n", median(rates[i]), median(shares[i]));
	perfpin_counters_free(set);
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "direct") == 0)
		read_directly();
	else if (argc == 2 && strcmp(argv[1], "time") == 0)
		time_reads();
	else
		multiplex(number_argument(argc, argv, 1) % MAX_COUNTERS);
	return 0;
}
