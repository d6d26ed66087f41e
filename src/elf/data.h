/* SPDX-License-Identifier: MIT */
/* A file's variables, as they are when it has been loaded. All addresses are link-time addresses. */
#pragma once

#include "elf/file.h"

/* Finds a defined symbol in .dynsym or .symtab. */
bool elf_find_symbol(struct elf_file *file, const char *name, GElf_Sym *ret);

/* Returns false unless all of the range is in the file, which .bss is not. */
bool elf_read_data(const struct elf_file *file, __u64 address, void *data, size_t size);

/* Returns the pointer that is stored at an address, or in its relocation, or else 0. */
__u64 elf_pointer_at(struct elf_file *file, __u64 address);

/* Returns false if the string cannot be read, or does not fit. */
bool elf_string_at(const struct elf_file *file, __u64 address, char *text, size_t size);
