// SPDX-License-Identifier: MIT
/* Notes, symbols, PLTs, packed sections, lines and unwind rows. */
#include "fuzz.h"

FUZZ(data, size)
{
	read_elf(data, size);
	return 0;
}
