/* SPDX-License-Identifier: MIT */
/* Parses a needed file in an unprivileged child, which writes its result to out. */
#pragma once

#include "sync/needed_files.h"

#include "bpf/shared/unwind_table.h"

#define UNWIND_MAGIC "perfpin-unwind 1"

/* In the cache, this is followed by the table's words, and then by the lines of elf_write_needs(). */
struct unwind_header {
	char magic[24];
	struct unwind_table table;
};

/* These return -ENOENT if the file cannot be found. */
int index_unwind_table(const struct needed_file *needed, FILE *out);
int index_functions(const struct needed_file *needed, FILE *out);

/* Returns -EALREADY if the copy in the cache's directory is up to date. */
int index_jit_functions(const struct needed_file *needed, const char *directory, FILE *out);
