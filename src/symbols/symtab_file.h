/* SPDX-License-Identifier: MIT */
/* A table of functions as a file of the cache. docs/layout.md has the format. */
#pragma once

#include "elf/symtab.h"

/* key says what it is of: a boot id, or a file's key. Errors are left in out. */
void table_write(FILE *out, const char *key, const struct symtab *symtab);

/* Both take the descriptor, which may be an error instead. -ESTALE for another key or version.
 * ret->is_log is kept. */
int table_read(int fd, const char *key, struct symtab *ret);
int table_read_size(int fd, const char *key, __u64 *ret);

/* Where its last function ends. */
static inline __u64 table_size(const struct symtab *symtab)
{
	return symtab->count ? symtab->symbols[symtab->count - 1].reach : 0;
}
