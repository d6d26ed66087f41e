/* SPDX-License-Identifier: MIT */
/* Finds the symbol and the source lines of a frame, in the cache, the file itself or a snapshot. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/dict.h"
#include "elf/lines.h"
#include "elf/symtab.h"
#include "symbols/jit_set.h"
#include "symbols/problems.h"

struct symbol_options {
	struct words directories; /* of debug files */
	bool lines;
	bool interpreter_frames;   /* keeps the native frames that only run a runtime's functions */
	bool lines_are_optional;   /* do not warn of files without them */
	bool by_name;		   /* merges functions of one name, whichever file they are in */
	bool by_address;	   /* makes each address a function of its own, with a location */
	bool merges_unnamed;	   /* code without a symbol is named by the start of its function */
	bool cache_only;	   /* for a privileged process, which must parse no ELF file */
	bool needs_later_jit_copy; /* names JIT code only from a look that came after the sample */
	char *(*demangle)(const char *symbol); /* replaces symbol_demangle(), unless NULL */
};

/* Set the first two fields, and zero the rest. */
struct names {
	struct perfpin_reader *reader;
	struct symbol_options symbol_options;

	struct dict binaries;		   /* by file */
	struct binary **snapshot_binaries; /* those of a snapshot's files, by index; or NULL */
	size_t symbols;			   /* the total in those */
	struct symtab kernel, vdso;
	__u64 kernel_retry_ns, vdso_retry_ns; /* when to read them, or FOREVER */
	int kernel_error;

	struct jit_set jits;
	__u64 monitor_started_ns;
	struct dict snapshot_jit_frames; /* a file and an address -> whether it ever has a name */
	bool needs_single_samples;	 /* some JIT code was renamed during a window */

	__u64 trim_due_ns;
	struct symbol_problems problems;
};

/* Forgets all that it has read. */
void names_clear(struct names *names);

/*
 * Keeps a long-lived reader's memory level: call it often, between reads. If it returns true, every
 * struct perfpin_file of the reader and every name has been freed.
 */
bool names_trim(struct names *names);

/* The part of that which leaves the reader alone. If it returns true, every name may be freed. */
bool names_trim_tables(struct names *names);

/*
 * Reads a file's symbols, and its lines if they are wanted. If the file is in a container or has
 * been deleted, it is opened through the entry's process. names_find() can do without this call.
 */
void names_load_file(struct names *names, const struct perfpin_file *file,
		     const struct perfpin_entry *entry);

/* Returns the mangled name, or NULL. JIT code needs names_find_jit(). */
const char *names_find(struct names *names, const struct perfpin_frame *frame);

/*
 * For a frame that names_find() has no name for, returns the name that the entry's process gave the
 * code at the time of the entry, or NULL. The name is valid until the next call.
 */
const char *names_find_jit(struct names *names, const struct perfpin_entry *entry,
			   const struct perfpin_frame *frame);

/* Returns the name as reports show it, in new memory, or NULL when out of memory. */
char *names_demangle(const struct names *names, const char *symbol);

/* Fills places, innermost first. Returns how many, or 0 unless names_load_file() found lines. */
size_t names_find_places(struct names *names, const struct perfpin_frame *frame,
			 struct source_place places[static MAX_INLINE_DEPTH]);

/* Returns the bounds of the function that a frame without a symbol is in, or NULL. */
const struct code_range *names_find_unnamed(struct names *names, const struct perfpin_frame *frame);

/* Returns zeros if nothing is known of the file. */
struct image names_image(struct names *names, const struct perfpin_file *file);

/*
 * The kernel frame after an exception entry was interrupted, and is no return address. Since frames
 * are stored less one, its first instruction would fall into its neighbour. symbol may be NULL.
 */
bool is_exception_entry(const char *symbol);

/* Warns of frames that got no name or line, if the operator can fix the cause. */
void names_warn(const struct names *names);
