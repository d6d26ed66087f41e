/* SPDX-License-Identifier: MIT */
/* Reads the symbols and lines that a stripped binary lacks from the best of its debug files. */
#pragma once

#include "elf/lines.h"
#include "elf/symtab.h"
#include "symbols/debug.h"

/* In both, binary is a descriptor of the sampled file, or negative. It stays the caller's. */

/* Does nothing if symtab has the file's local functions already. Leaves symtab sorted. */
int debug_add_functions(const struct debug_search *search, int binary, struct symtab *symtab);

/*
 * Returns -ENOENT if there is neither the binary nor a file with its build id, -ENODATA if none of
 * them has lines, and -ENOLINK if their dwz alt file is missing.
 */
int debug_open_lines(const struct debug_search *search, int binary, const struct image *image,
		     struct lines **ret);

/* Opens a file with the image's build id and code, such as the binary before it was stripped. */
int debug_open_copy(const struct debug_search *search, const struct image *image);
