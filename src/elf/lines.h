/* SPDX-License-Identifier: MIT */
/* Source lines and inlined calls, from DWARF or else from .gopclntab. */
#pragma once

#include "elf/file.h"

#define MAX_INLINE_DEPTH 32

/* The strings are valid until lines_close(). */
struct source_place {
	const char *function; /* of an inlined one; NULL for the function that the code is in */
	const char *path;     /* or NULL */
	int line;
	int start_line; /* the line that declares the function, or 0 if unknown */
};

/* dwz moves what several debug files have in common to an alt file, and leaves this link. */
struct alt_link {
	const char *path;   /* valid until the file is closed; can be relative to the file */
	struct image image; /* holds only the build id */
};

struct lines;

bool lines_has_dwarf(const struct elf_file *file);
bool lines_read_alt_link(struct elf_file *file, struct alt_link *ret);

/*
 * Both take over their files, even if they fail. They return -ENODATA if the file has no lines.
 * lines_open() returns -ENOLINK if it needs an alt file.
 */
int lines_open(struct elf_file *file, struct lines **ret);
int lines_open_with_alt(struct elf_file *file, struct elf_file *alt, struct lines **ret);
void lines_close(struct lines *lines);

/* Fills places, innermost first. Returns how many, which is 0 for an address that has no line. */
size_t lines_find(struct lines *lines, __u64 address,
		  struct source_place places[static MAX_INLINE_DEPTH]);
