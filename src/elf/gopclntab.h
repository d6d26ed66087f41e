/* SPDX-License-Identifier: MIT */
/* Reads .gopclntab, Go's own table of functions, which survives stripping. Needs Go 1.16 or later. */
#pragma once

#include "elf/file.h"

#define FUNCTION_WRITES_SP   2
#define FUNCTION_IS_ASSEMBLY 4

struct pclntab {
	const unsigned char *bytes;
	size_t size;
	__u64 address;
	size_t field;	 /* the size of an address in the list of functions */
	size_t flags_at; /* the offset of the flags in runtime._func, or 0 if it has none */
	__u64 text;	 /* the address that function addresses are relative to */
	__u64 count;
	__u64 names, units, paths, values, functions; /* offsets of its parts */
	bool has_start_lines;			      /* from Go 1.20 */
};

struct go_function {
	__u64 start;
	__u64 end;
	const char *name;
	__u64 details;	 /* offset of its runtime._func, after the entry address */
	__u64 sp_values; /* offset of the changes to its stack pointer, or 0 */
	__u8 flags;
};

/* Returns false if the file has no such table. */
bool pclntab_find(struct elf_file *file, struct pclntab *table);

/* Returns false if that entry is malformed. */
bool pclntab_function(const struct pclntab *table, __u64 index, struct go_function *ret);

/* Returns NULL unless a whole string begins at that offset. */
const char *pclntab_string(const struct pclntab *table, __u64 at);

/* Both read 0 beyond the table's end. */
__u64 pclntab_number(const struct pclntab *table, __u64 at, size_t size);
__u64 pclntab_varint(const struct pclntab *table, __u64 *at);
