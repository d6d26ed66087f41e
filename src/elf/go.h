/* SPDX-License-Identifier: MIT */
/* Go's own table of functions, which stripping leaves. From Go 1.16 on. */
#pragma once

#include "elf/rows.h"
#include "elf/symtab.h"

int go_add_functions(struct elf_file *file, struct symtab *symtab);
void go_add_rows(struct rows *rows);
