/* SPDX-License-Identifier: MIT */
/* Adds an ELF file's functions to a symtab, by file offset. Call symtab_sort() afterwards. */
#pragma once

#include "elf/file.h"
#include "elf/symtab.h"

/* Reads a binary's symbol tables, MiniDebugInfo, .gopclntab and PLT. */
int elf_add_functions(struct elf_file *file, struct symtab *symtab);

/* Reads only .symtab and .dynsym. The file offsets come from symtab->image. */
int elf_add_symbols(struct elf_file *file, struct symtab *symtab);

/* The same for a debug file, which lacks the FDEs that bound unsized symbols. binary may be NULL. */
int elf_add_debug_symbols(struct elf_file *file, struct elf_file *binary, struct symtab *symtab);
