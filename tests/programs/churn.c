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

/* Its name covers the padding too. */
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

static NAMED void disturb(int self, unsigned int turn)
{
	long page_size = getpagesize();
	char *decoy = turn % 2 ? decoy_before : decoy_after;
	char *page = decoy + -(uintptr_t)decoy % page_size +
		     turn / 2 * 7 % (DECOY_SIZE / page_size) * page_size;
	/* This file's code has the same offset in memory as on disk. */
	off_t offset = page - (const char *)&__ehdr_start;

	/* A split, then a merge. */
	if (mprotect(page, page_size, PROT_READ) ||
	    mprotect(page, page_size, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	/* A hole, then a mapping that merges with both sides of it. */
	if (munmap(page, page_size) || mmap(page, page_size, PROT_READ | PROT_EXEC,
					    MAP_PRIVATE | MAP_FIXED, self, offset) != page)
		err(1, "mmap");
}

int main(int argc, char **argv)
{
	int64_t end = cpu_ms() + number_argument(argc, argv, 1);
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct fresh_pages pages = fresh_pages();
	unsigned int turns = 0;
	pthread_t runner;

	if ((uintptr_t)hot < (uintptr_t)decoy_before || (uintptr_t)hot > (uintptr_t)decoy_after)
		errx(1, "hot() is not between the decoys");
	if (self < 0 || pthread_create(&runner, NULL, hot, &pages))
		err(1, "cannot start");
	stay_on_cpu(0);
	while (cpu_ms() < end)
		disturb(self, turns++);
	finished = 1;
	pthread_join(runner, NULL);
	printf("%u\n", turns);
	return 0;
}
