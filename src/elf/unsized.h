/* SPDX-License-Identifier: MIT */
/*
 * Functions whose symbols have no size, as in assembly without a .size directive. The next symbol
 * is no safe bound, because stripped functions may lie before it. The function's FDE is one.
 */
#pragma once

#include "elf/file.h"
#include "elf/symtab.h"

/* Adds the symbol to unsized, by address, if it can be the entry point of a function. */
int unsized_collect(struct symtab *unsized, const char *name, const GElf_Sym *symbol);

/*
 * Adds to symtab those that an FDE covers, and that no symbol with a size does. file has the
 * symbols. If it is a debug file, .eh_frame is in binary, which may be NULL.
 */
int unsized_add_functions(struct symtab *unsized, struct elf_file *file, struct elf_file *binary,
			  struct symtab *symtab);
