/* SPDX-License-Identifier: MIT */
/* Which symbol a frame is in, from the cache, the file itself or the snapshot. Never the nearest. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/dict.h"
#include "elf/symtab.h"

/* Zeroed but for reader, it knows nothing yet. */
struct names {
	struct perfpin_reader *reader;
	bool cache_only;      /* for a privileged process, which parses no ELF file */
	struct dict binaries; /* struct perfpin_file * -> struct symtab */

	struct symtab kernel;
	bool kernel_tried;
	int kernel_error;

	unsigned int unreadable;
	const struct perfpin_file *first_unreadable;
	int first_error;
};

/* Forgets what it has read. */
void names_clear(struct names *names);

/* Not demangled; NULL if there is none. Valid until names_clear(). */
const char *names_find(struct names *names, const struct perfpin_frame *frame);

/* Puts a frame right that follows the one with this symbol. */
void names_adjust(const struct names *names, const char *inner_symbol, struct perfpin_frame *frame);

/* Tells the operator why frames went without a name, if the cause can be mended. */
void names_warn(const struct names *names);
