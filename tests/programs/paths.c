// SPDX-License-Identifier: MIT
/*
 * paths COUNT: causes one page fault on each of COUNT distinct call paths, and one in hot() between
 * any two. Path N spells N in five digits, least first, then the same again: d7;d1;d0;d0;d0;d7;...
 */
#include "program.h"

#define DIGITS	   5
#define STACK_USED 2048

static struct fresh_pages pages;

static NAMED void cold(void)
{
	fault_once(&pages);
}

static NAMED void hot(void)
{
	fault_once(&pages);
}

static void (*const digits[10])(long number, long rest, int left);

INLINE void next_digit(long number, long rest, int left)
{
	if (left == DIGITS)
		rest = number;
	if (left)
		digits[rest % 10](number, rest / 10, left - 1);
	else
		cold();
	KEEP_FRAME();
}

#define DIGIT(name)                                              \
	static NAMED void name(long number, long rest, int left) \
	{                                                        \
		next_digit(number, rest, left);                  \
	}

DIGIT(d0)
DIGIT(d1)
DIGIT(d2)
DIGIT(d3)
DIGIT(d4)
DIGIT(d5)
DIGIT(d6)
DIGIT(d7)
DIGIT(d8)
DIGIT(d9)

static void (*const digits[10])(long, long, int) = { d0, d1, d2, d3, d4, d5, d6, d7, d8, d9 };

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1);

	pages = fresh_pages();
	page_in_code();
	hold_code_in_place();
	hold_in_place(&pages, sizeof(pages));
	hold_in_place((char *)__builtin_frame_address(0) - STACK_USED, STACK_USED);
	for (long number = 0; number < count; number++) {
		next_digit(number, number, 2 * DIGITS);
		hot();
	}
	return 0;
}
