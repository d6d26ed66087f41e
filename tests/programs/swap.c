// SPDX-License-Identifier: MIT
/*
 * swap TURNS COPY: maps first(), second(), and the second() of a copy of this program at one
 * address in turn, as dlclose() and dlopen() can. In each turn first() causes one page fault, and
 * the others two each.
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

static void run_at(void *place, const char *path, void (*function)(volatile char *))
{
	/* This file's code has the same offset in memory as on disk. */
	off_t offset = (const char *)function - (const char *)&__ehdr_start;
	const int file = open(path, O_RDONLY | O_CLOEXEC);
	static struct fresh_pages pages;

	if (!pages.base)
		pages = fresh_pages();
	madvise((void *)pages.base, 2 * ALIGNMENT, MADV_DONTNEED);
	if (mmap(place, ALIGNMENT, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, offset) !=
	    place)
		err(1, "mmap");
	close(file);
	/* Page the code in here, so that the function's only faults are its stores. */
	(void)*(volatile char *)place;
	((void (*)(volatile char *))place)(pages.base);
}

int main(int argc, char **argv)
{
	void *place = mmap(NULL, ALIGNMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long turns = number_argument(argc, argv, 1); turns; turns--) {
		run_at(place, "/proc/self/exe", first);
		run_at(place, "/proc/self/exe", second);
		run_at(place, argv[2], second);
	}
	return 0;
}
