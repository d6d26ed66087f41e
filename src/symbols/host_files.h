/* SPDX-License-Identifier: MIT */
/*
 * The ways to a name that read the host's own files. They need libelf, libdw and libiberty, and
 * start child processes, so libperfpin goes without them and has only the symbol cache.
 */
#pragma once

#include "elf/lines.h"
#include "elf/symtab.h"
#include "symbols/jit_process.h"

struct names;

struct host_files {
	/* Adds what the file and its debug file have. err tells why the cache gave no table. */
	int (*add_functions)(const struct names *names, const struct perfpin_file *file,
			     const struct perfpin_entry *entry, int err, struct symtab *symtab);

	/* Notes a failure among the problems of names. */
	void (*open_lines)(struct names *names, const struct perfpin_file *file,
			   const struct perfpin_entry *entry, const struct image *image,
			   struct lines **ret);
	size_t (*find_lines)(struct lines *lines, __u64 address,
			     struct source_place places[static MAX_INLINE_DEPTH]);
	void (*close_lines)(struct lines *lines);

	/* A live monitor runs on this kernel, so every process has the same vDSO as this one. */
	int (*read_vdso)(struct symtab *ret);

	/* Adds what is new in the process's files, and returns whether it has any. */
	bool (*read_jit)(struct jit_process *process, enum jit_scan scan, bool *has_read_mappings);

	char *(*demangle)(const char *symbol);
};

/* NULL in libperfpin. */
extern const struct host_files *const host_files;
