/* SPDX-License-Identifier: MIT */
/* Reads and writes the symbol tables in the cache. docs/layout.md describes the format. */
#pragma once

#include "elf/symtab.h"

/* key identifies the code: a boot id, or a file's key. The caller checks out for errors. */
void table_write(FILE *out, const char *key, const struct symtab *symtab);

/*
 * Both close fd, which may be a negative errno instead. They return -ESTALE if the file has another
 * key or version.
 */
int table_read(int fd, const char *key, struct symtab *ret);
int table_read_size(int fd, const char *key, __u64 *ret);

/* Reads only the line that describes the ELF file, and gives zeros if there is none. */
int table_read_image(int fd, const char *key, struct image *ret);

/*
 * Finds a function without keeping the table. Of neighbours with one name, such as a kernel
 * function's padding and its code, it takes the last. Returns -ENOENT if there is none.
 */
int table_find_function(int fd, const char *key, const char *name, struct code_range *ret);

/* The parts of those, for a table that is no struct symtab. */
void table_write_header(FILE *out, const char *key, __u64 size);
void table_write_symbol(FILE *out, __u64 start, __u64 end, const char *name);
int table_open(int given, const char *key, FILE **ret, __u64 *ret_size);

/* Works as getline() does, but drops the newline. Returns 1, 0 at the end, or -EBADMSG. */
int table_read_line(FILE *file, char **line, size_t *capacity);

/* The offset at which the table's last function ends. */
static inline __u64 table_size(const struct symtab *symtab)
{
	return symtab->count ? symtab->symbols[symtab->count - 1].reach : 0;
}
