/* SPDX-License-Identifier: MIT */
/* A symbol table, which maps offsets to function names. A zeroed struct is an empty table. */
#pragma once

#include "base/image.h"

struct symbol {
	__u64 start;
	__u64 end;
	__u64 reach; /* the greatest end up to here, which bounds the search among nested symbols */
	char *name;
	int rank;
};

struct code_range {
	__u64 start;
	__u64 end;
};

struct symtab {
	struct symbol *symbols;
	size_t count;
	struct code_range *unnamed; /* functions that have an FDE but no symbol */
	size_t unnamed_count;
	struct image image;
};

/* Of several names for one range, the one with the highest rank stays. */
int symtab_add(struct symtab *symtab, const char *name, __u64 start, __u64 size, int rank);

int symtab_add_unnamed(struct symtab *symtab, __u64 start, __u64 size);

/* Call after the last addition. */
void symtab_sort(struct symtab *symtab);

/* Returns the innermost symbol that covers offset, or NULL. It never takes a nearby symbol. */
const char *symtab_find(const struct symtab *symtab, __u64 offset);

/* Returns the function without a symbol that covers offset, or NULL. */
const struct code_range *symtab_find_unnamed(const struct symtab *symtab, __u64 offset);

/* Returns the start of the first symbol after offset, or UINT64_MAX. */
__u64 symtab_next_start(const struct symtab *symtab, __u64 offset);

void symtab_clear(struct symtab *symtab);
