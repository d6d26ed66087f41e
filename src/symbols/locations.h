/* SPDX-License-Identifier: MIT */
/* Describes frames as pprof does: by mapping, address and source line. All text is escaped. */
#pragma once

#include "symbols/names.h"

/* A code segment at its link-time address. If the ELF headers are unknown, addresses are offsets. */
struct mapping {
	const char *path;
	const char *build_id; /* or "" */
	struct segment segment;
};

struct source_line {
	const char *function;
	const char *symbol; /* the mangled name, or "" if it equals function */
	const char *path;   /* or "" */
	__s64 number;
	__s64 start_line; /* the line that declares the function, or 0 */
};

struct location {
	const struct mapping *mapping; /* NULL for a function in an interpreter or a VM */
	__u64 address;
	size_t line_count;
	struct source_line lines[]; /* the inlined calls, innermost first, and then the function */
};

/* Interns locations, so that equal ones are one object. A zeroed struct is empty. */
struct locations {
	struct dict texts;
	struct dict mappings;
	struct dict by_content;
};

/* Uses name if the frame has no symbol. Returns NULL when out of memory. */
const struct location *locations_find(struct locations *locations, struct names *names,
				      const struct perfpin_frame *frame, const char *name);
const struct location *locations_find_source(struct locations *locations,
					     const struct perfpin_function *function, __u32 line);
void locations_clear(struct locations *locations);
