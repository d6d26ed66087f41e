/* SPDX-License-Identifier: MIT */
/* The kernel's functions, by offset from _stext: names that give no address away. */
#pragma once

#include "elf/symtab.h"

/* These two read /proc/kallsyms, and return -EPERM where it hides the addresses. */
int kernel_text_start(__u64 *ret);
int kernel_read_functions(struct symtab *ret);

/* A copy in a cache directory, valid for one boot. -ESTALE if it is of another boot or version. */
int kernel_save_functions(const char *directory, const char *boot_id, const struct symtab *symtab);
int kernel_load_functions(const char *directory, const char *boot_id, struct symtab *ret);
/* The size of the kernel's text, without loading the rest. */
int kernel_load_text_size(const char *directory, const char *boot_id, __u64 *ret);

static inline __u64 kernel_text_size(const struct symtab *symtab)
{
	return symtab->count ? symtab->symbols[symtab->count - 1].reach : 0;
}
