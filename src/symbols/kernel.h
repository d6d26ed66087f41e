/* SPDX-License-Identifier: MIT */
/* The kernel's functions by their offset from _stext, so that readers learn no kernel address. */
#pragma once

#include "elf/symtab.h"

/* These two read /proc/kallsyms, and return -EPERM where it hides the addresses. */
int kernel_text_start(__u64 *ret);
int kernel_read_functions(struct symtab *ret);

struct kernel_function {
	char name[128]; /* with any suffix that the compiler gave it, such as .isra.0 */
	__u64 address;	/* 0 where /proc/kallsyms hides it */
	__u64 size;
};

/* Returns -ENOENT if the kernel's own text has no such function. */
int kernel_find_function(const char *name, struct kernel_function *ret);

struct module_functions {
	char name[64];
	__u64 start; /* an address, which offsets are from */
	struct symtab symtab;
};

/* Fills the tables of those modules from /proc/kallsyms. */
int kernel_read_modules(struct module_functions *modules, size_t count);
