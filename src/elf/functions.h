/* SPDX-License-Identifier: MIT */
#pragma once

#include "elf/symtab.h"

/* Reads the functions of .symtab and .dynsym, by offset in the file. -ENOEXEC if not ELF. */
int elf_read_functions(int fd, struct symtab *ret);
