// SPDX-License-Identifier: MIT
/*
 * churn MS: one thread faults in hot(), which lies between pages of code that never runs, while
 * another splits, merges, maps and unmaps those pages. Any wrong offset names a decoy.
 */
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

#include "program.h"

#define ALIGNMENT  65536 /* the largest page */
#define DECOY_SIZE (4 * ALIGNMENT)

#define STRING(text)   #text
#define EXPANDED(text) STRING(text)

/* A function that never runs. Its symbol covers the alignment padding too. */
#define DECOY(name, section)                                                            \
	__asm__(".pushsection " section ", \"ax\"\n"                                    \
		".type " #name ", %function\n" #name ":\n"                              \
		".skip " EXPANDED(DECOY_SIZE + ALIGNMENT) "\n"                          \
							  ".size " #name ", . - " #name \
							  "\n.popsection");             \
	extern char name[] __attribute__((visibility("hidden")))

/* The linker puts these sections in order of name. */
DECOY(decoy_before, ".text.sorted.1");
DECOY(decoy_after, ".text.sorted.3");

extern const ElfW(Ehdr) __ehdr_start;
static volatile int finished;

/* The race needs both threads to run at the same time. */
static void stay_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static NAMED __attribute__((section(".text.sorted.2"))) void *hot(void *pages)
{
	stay_on_cpu(1);
	while (!finished)
		fault_once(pages);
	return NULL;
}

static char *page_above(char *address)
{
	return address + -(uintptr_t)address % getpagesize();
}

static void map_again(int self, char *start, size_t size)
{
	/* This file's code has the same offset in memory as on disk. */
	off_t offset = start - (const char *)&__ehdr_start;

	if (mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, self, offset) !=
	    start)
		err(1, "mmap");
}

static NAMED void disturb(int self, unsigned int turn)
{
	long page_size = getpagesize();
	char *page = page_above(turn % 2 ? decoy_before : decoy_after) +
		     turn / 2 * 7 % (DECOY_SIZE / page_size) * page_size;

	/* Split the mapping, and let it merge again. */
	if (mprotect(page, page_size, PROT_READ) ||
	    mprotect(page, page_size, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	/* Make a hole, and fill it with a mapping that merges with both sides. */
	munmap(page, page_size);
	map_again(self, page, page_size);
}

int main(int argc, char **argv)
{
	struct cpu_timer timer = cpu_timer_start(number_argument(argc, argv, 1));
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct fresh_pages pages = fresh_pages();
	unsigned int turns = 0;
	pthread_t runner;

	if ((uintptr_t)hot < (uintptr_t)decoy_before || (uintptr_t)hot > (uintptr_t)decoy_after)
		errx(1, "hot() is not between the decoys");
	/* Only mappings of one open file merge, so map hot() again through ours. */
	map_again(self, page_above(decoy_before),
		  page_above(decoy_after) + DECOY_SIZE - page_above(decoy_before));
	if (pthread_create(&runner, NULL, hot, &pages))
		err(1, "cannot start");
	stay_on_cpu(0);
	while (cpu_timer_running(&timer))
		disturb(self, turns++);
	finished = 1;
	pthread_join(runner, NULL);
	printf("%u\n", turns);
	return 0;
}
