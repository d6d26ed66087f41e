// SPDX-License-Identifier: MIT
/*
 * leaky MODE ROUNDS KIB: in each round, leak() keeps that much memory, and churn() uses and frees a
 * hundred times as much. MODE is "apart", "within" for a leak while churn()'s memory is in use, or
 * "huge" for the same with transparent huge pages. It has no frame pointers.
 */
#include <string.h>

#include "program.h"

#define CHURN 100

INLINE void *take(size_t size, int advice)
{
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const size_t page_size = getpagesize();

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)memory, size, advice);
	for (size_t at = 0; at < size; at += page_size)
		memory[at] = 1;
	return (void *)memory;
}

void leak(size_t size);
void *churn(size_t size, int advice);

NAMED void leak(size_t size)
{
	take(size, MADV_NOHUGEPAGE);
}

NAMED void *churn(size_t size, int advice)
{
	return take(size, advice);
}

int main(int argc, char **argv)
{
	const long rounds = number_argument(argc, argv, 2);
	const size_t size = number_argument(argc, argv, 3) * 1024;
	const int is_apart = strcmp(argv[1], "apart") == 0;
	const int advice = strcmp(argv[1], "huge") == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE;

	for (long i = 0; i < rounds; i++) {
		void *buffer = churn(CHURN * size, advice);

		if (!is_apart)
			leak(size);
		munmap(buffer, CHURN * size);
		if (is_apart)
			leak(size);
	}
	return 0;
}
