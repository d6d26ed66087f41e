/* SPDX-License-Identifier: MIT */
/* Adds an ELF file's functions to a symtab, by file offset. Call symtab_sort() afterwards. */
#pragma once

#include "elf/file.h"
#include "elf/symtab.h"

/* Reads a binary's symbol tables, MiniDebugInfo, .gopclntab and PLT. */
int elf_add_functions(struct elf_file *file, struct symtab *symtab);

/*
 * Reads only .symtab and .dynsym, as of a debug file. Its own file offsets are not the binary's, so
 * symtab->image gives them. binary, which may be NULL, has the FDEs that bound unsized symbols.
 */
int elf_add_symbols(struct elf_file *file, struct elf_file *binary, struct symtab *symtab);
