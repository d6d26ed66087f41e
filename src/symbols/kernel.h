/* SPDX-License-Identifier: MIT */
/* The kernel's functions by their offset from _stext, so that readers learn no kernel address. */
#pragma once

#include "elf/symtab.h"

/* These two read /proc/kallsyms, and return -EPERM where it hides the addresses. */
int kernel_text_start(__u64 *ret);
int kernel_read_functions(struct symtab *ret);

struct module_functions {
	char name[64];
	__u64 start; /* an address, which offsets are from */
	struct symtab symtab;
};

/* Fills the tables of those modules from /proc/kallsyms. */
int kernel_read_modules(struct module_functions *modules, size_t count);
