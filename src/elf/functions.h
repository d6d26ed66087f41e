/* SPDX-License-Identifier: MIT */
/* A file's functions, by offset in the file. Call symtab_sort() afterwards. */
#pragma once

#include "elf/file.h"
#include "elf/symtab.h"

/* From its symbol tables, its MiniDebugInfo, its Go tables and its PLT. */
int elf_add_functions(struct elf_file *file, struct symtab *symtab);

/* From a debug file, whose own offsets mean nothing: symtab->image has them. */
int elf_add_symbols(struct elf_file *file, struct symtab *symtab);
