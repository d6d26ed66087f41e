/* SPDX-License-Identifier: MIT */
/* The names of Go functions, from .gopclntab. */
#pragma once

#include "elf/file.h"
#include "elf/symtab.h"

int go_add_functions(struct elf_file *file, struct symtab *symtab);
