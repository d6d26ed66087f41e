/* SPDX-License-Identifier: MIT */
#pragma once

#include <perfpin/perfpin.h>

#include "elf/symtab.h"

/*
 * Reads a sampled file's functions. -ESTALE if its path now leads to another file, or a newer one.
 */
int binary_read_functions(const struct perfpin_file *file, struct symtab *ret);
