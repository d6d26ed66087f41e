/* SPDX-License-Identifier: MIT */
/* Source lines and inlined calls from .gopclntab, for Go programs that have no DWARF. */
#pragma once

#include "elf/gopclntab.h"
#include "elf/lines.h"

struct go_lines {
	struct elf_file *file;
	struct pclntab table;
	__u64 funcdata_base; /* the address that inline trees are relative to */
};

/* Returns false if the file has no such table, or its inline trees cannot be found. */
bool go_lines_open(struct elf_file *file, struct go_lines *ret);

/* Works as lines_find() does. */
size_t go_lines_find(const struct go_lines *lines, __u64 address,
		     struct source_place places[static MAX_INLINE_DEPTH]);
