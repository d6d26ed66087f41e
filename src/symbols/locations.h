/* SPDX-License-Identifier: MIT */
/* Frames as addresses in files, for a consumer that has the files too. All text is escaped. */
#pragma once

#include "symbols/names.h"

/* A file's code, placed as the linker placed it. Without its headers, addresses are offsets. */
struct mapping {
	const char *path;
	const char *build_id; /* or "" */
	struct segment segment;
};

struct source_line {
	const char *function;
	const char *symbol; /* "" unless it differs from that */
	const char *path;   /* or "" */
	__s64 number;
};

struct location {
	const struct mapping *mapping;
	__u64 address;
	size_t line_count;
	struct source_line lines[]; /* the inlined calls, innermost first, and then the function */
};

/* Keeps one object for equal ones. Zeroed memory is empty. */
struct locations {
	struct dict texts;
	struct dict mappings;
	struct dict by_content;
};

/* name is for a frame with no symbol. NULL when out of memory. */
const struct location *locations_find(struct locations *locations, struct names *names,
				      const struct perfpin_frame *frame, const char *name);
void locations_clear(struct locations *locations);
