/* SPDX-License-Identifier: MIT */
/* A file's unwind table while it is being made. */
#pragma once

#include "base/dict.h"
#include "bpf/shared/unwind_table.h"
#include "elf/file.h"

struct row {
	__u32 offset;
	__u32 end;
	__u32 rule;
};

/* To begin, set file and zero the other fields. */
struct rows {
	struct elf_file *file;
	struct row *all;
	size_t count;
	struct rule *rules;
	struct dict numbers; /* struct rule -> 1 + its index */
	int err;	     /* the first error; after it, nothing is added */
};

void rows_release(struct rows *rows);

/* Makes rule 0 the unknown rule, which gaps get. Call it before adding rows. */
void rows_begin(struct rows *rows);

/* Puts the rows in order. Where two overlap, the one that starts later wins. */
void rows_sort(struct rows *rows);

/* Returns the index of the first of count sorted rows that ends after a file offset. */
size_t rows_first_after(const struct rows *rows, size_t count, __u64 offset);

/* Returns whether a row has this address. The rows must be sorted. */
bool rows_cover(const struct rows *rows, __u64 address);

/* Encodes the rows as the pool stores them. The caller frees *ret_words. */
int rows_pack(const struct rows *rows, struct unwind_table *ret_table, __u64 **ret_words);

/* Adds a rule for a range of addresses. A range outside the executable segments is ignored. */
void rows_add(struct rows *rows, __u64 start, __u64 end, struct rule rule);

/* The rule for code that has pushed this many bytes since it was called, and saved nothing. */
struct rule rule_of_leaf(const struct rows *rows, int pushed);

/* cfi.c. The second needs sorted rows, and adds only the functions that they lack. */
void cfi_add_eh_frame_rows(struct rows *rows);
void cfi_add_debug_frame_rows(struct rows *rows);

/* Returns where the row of .eh_frame that has the address ends, or without one the address. */
__u64 cfi_end_of_row(struct elf_file *file, __u64 address);

/* go_rows.c */
void go_add_rows(struct rows *rows);

/* stubs.c: the signal trampoline and the end of glibc's clone(), if they are in this gap. */
void stubs_add_rows(struct rows *rows, __u64 gap_start, __u64 gap_end);

/* stubs.c: where glibc's coroutines end. */
void stubs_add_coroutine_row(struct rows *rows);
