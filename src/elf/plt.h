/* SPDX-License-Identifier: MIT */
/* The PLT. Its stubs have no symbols, and most linkers give them no CFI. */
#pragma once

#include "elf/rows.h"
#include "elf/symtab.h"

bool plt_is_section(const char *name);

/* Adds the symbol NAME@plt for each stub that jumps through NAME's GOT slot. */
int plt_add_functions(struct elf_file *file, struct symtab *symtab);

void plt_add_rows(struct rows *rows, __u64 start, __u64 end);
