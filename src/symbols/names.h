/* SPDX-License-Identifier: MIT */
/* Which symbol a frame is in, from the cache, the file itself or the snapshot. Never the nearest. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/dict.h"
#include "elf/lines.h"
#include "elf/symtab.h"

/* A perf map grows, and a file can reach the cache late. They are looked at again this often. */
#define NAMES_REREAD_NS NSEC_PER_SEC

/* What the operator wants of names. */
struct symbol_options {
	struct words directories; /* of debug files */
	bool lines;
	bool by_name;	 /* functions of one name are one, whichever file they are in */
	bool by_address; /* each address is a function of its own, with a location */
	bool cache_only; /* for a privileged process, which parses no ELF file */
};

/* Zeroed but for the first two, it knows nothing yet. */
struct names {
	struct perfpin_reader *reader;
	struct symbol_options symbol_options;
	struct dict binaries; /* by file */
	size_t symbols;	      /* in those */

	struct symtab kernel, vdso;
	bool kernel_tried, vdso_tried;
	int kernel_error;

	unsigned int unreadable;
	const struct perfpin_file *first_unreadable;
	int first_error;
	unsigned int with_lines;
};

/* Forgets what it has read. */
void names_clear(struct names *names);

/* Not demangled; NULL if there is none. Valid until the next call. */
const char *names_find(struct names *names, const struct perfpin_frame *frame);

/* Innermost first. Returns how many, or 0 unless lines are wanted and known. */
size_t names_find_places(struct names *names, const struct perfpin_frame *frame,
			 struct source_place places[static MAX_INLINE_DEPTH]);

/* Zeros if the file could not be read. */
struct image names_image(struct names *names, const struct perfpin_file *file);

/*
 * The kernel frame after one of these was interrupted, not making a call. Stored less one, its
 * first instruction would fall into its neighbour. symbol may be NULL.
 */
bool is_exception_entry(const char *symbol);

/* Tells the operator why frames went without a name, if the cause can be mended. */
void names_warn(const struct names *names);
