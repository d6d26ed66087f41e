/* SPDX-License-Identifier: MIT */
/* Source lines and inlined calls, from DWARF. */
#pragma once

#include "elf/file.h"

#define MAX_INLINE_DEPTH 32

/* Valid until lines_close(). */
struct source_place {
	const char *function; /* of an inlined one; NULL for the function that the code is in */
	const char *path;     /* or NULL */
	int line;
};

struct lines;

/* Takes the file. -ENODATA if it has no DWARF. */
int lines_open(struct elf_file *given, struct lines **ret);
void lines_close(struct lines *lines);

/* Innermost first. Returns how many, which is 0 for an address that the DWARF does not cover. */
size_t lines_find(struct lines *lines, __u64 address,
		  struct source_place places[static MAX_INLINE_DEPTH]);
