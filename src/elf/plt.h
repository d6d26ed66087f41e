/* SPDX-License-Identifier: MIT */
/* The stubs through which a file calls others: they have no symbols, and with most linkers no CFI. */
#pragma once

#include "elf/rows.h"
#include "elf/symtab.h"

bool plt_is_section(const char *name);

/* NAME@plt for each stub that jumps through NAME's slot. */
int plt_add_functions(struct elf_file *file, struct symtab *symtab);

void plt_add_rows(struct rows *rows, __u64 start, __u64 end);
