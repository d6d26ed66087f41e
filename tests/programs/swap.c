// SPDX-License-Identifier: MIT
/*
 * swap TURNS: maps first() and second() at one address in turn, as dlclose() and dlopen() can. In
 * each turn first() causes one page fault and second() two.
 */
#include <fcntl.h>
#include <link.h>

#include "program.h"

#define ALIGNMENT 65536 /* the largest page */

extern const ElfW(Ehdr) __ehdr_start;

static NAMED __attribute__((aligned(ALIGNMENT))) void first(volatile char *page)
{
	*page = 1;
}

static NAMED __attribute__((aligned(ALIGNMENT))) void second(volatile char *page)
{
	page[0] = 1;
	page[ALIGNMENT] = 1;
}

static void run_at(void *place, int self, void (*function)(volatile char *))
{
	/* This file's code has the same offset in memory as on disk. */
	off_t offset = (const char *)function - (const char *)&__ehdr_start;
	static struct fresh_pages pages;

	if (!pages.base)
		pages = fresh_pages();
	madvise((void *)pages.base, 2 * ALIGNMENT, MADV_DONTNEED);
	if (mmap(place, ALIGNMENT, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, self, offset) !=
	    place)
		err(1, "mmap");
	/* Page the code in here, so that the function's only faults are its stores. */
	(void)*(volatile char *)place;
	((void (*)(volatile char *))place)(pages.base);
}

int main(int argc, char **argv)
{
	void *place = mmap(NULL, ALIGNMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	for (long turns = number_argument(argc, argv, 1); turns; turns--) {
		run_at(place, self, first);
		run_at(place, self, second);
	}
	return 0;
}
