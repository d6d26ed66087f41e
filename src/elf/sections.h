/* SPDX-License-Identifier: MIT */
/*
 * Section headers for a file that has lost them, as after sstrip. They are rebuilt from the program
 * headers and the dynamic section, so that the rest of this folder can read the file as usual.
 */
#pragma once

#include "elf/file.h"

/*
 * Returns a copy of the file with section headers appended, for elf_memory(), and sets *ret_size.
 * The caller frees it. Returns NULL if the file cannot be read or is over MAX_SECTION_SIZE.
 */
void *sections_rebuild(const struct elf_file *file, size_t *ret_size);
