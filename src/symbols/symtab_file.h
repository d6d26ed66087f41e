/* SPDX-License-Identifier: MIT */
/* Reads and writes the symbol tables in the cache. docs/layout.md describes the format. */
#pragma once

#include "elf/symtab.h"

/* key identifies the code: a boot id, or a file's key. The caller checks out for errors. */
void table_write(FILE *out, const char *key, const struct symtab *symtab);

/*
 * Both close fd, which may be a negative errno instead. They return -ESTALE if the file has another
 * key or version. ret->is_log is kept.
 */
int table_read(int fd, const char *key, struct symtab *ret);
int table_read_size(int fd, const char *key, __u64 *ret);

/* The offset at which the table's last function ends. */
static inline __u64 table_size(const struct symtab *symtab)
{
	return symtab->count ? symtab->symbols[symtab->count - 1].reach : 0;
}
