/* SPDX-License-Identifier: MIT */
/* The kernel's functions, by offset from _stext: names that give no address away. */
#pragma once

#include "elf/symtab.h"

/* These two read /proc/kallsyms, and return -EPERM where it hides the addresses. */
int kernel_text_start(__u64 *ret);
int kernel_read_functions(struct symtab *ret);

/* A copy in a cache directory, valid for one boot. */
int kernel_save_functions(const char *directory, const char *boot_id, const struct symtab *symtab);
