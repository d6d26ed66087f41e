// SPDX-License-Identifier: MIT
/* Notes, symbols, PLTs, packed sections, lines, runtimes and unwind rows. */
#include "fuzz.h"

FUZZ(data, size)
{
	read_elf(data, size);
	return 0;
}
