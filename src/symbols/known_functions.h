/* SPDX-License-Identifier: MIT */
/*
 * Each file of an archive has the same symbols again, and demangling and escaping them would take
 * most of the time. These tables lead from what a name is made of to its function.
 */
#pragma once

#include "base/pair_map.h"
#include "symbols/symbolizer.h"

/* A zeroed struct is empty. */
struct known_functions {
	struct dict files;	 /* a base name, with a side and a kind -> struct file_functions */
	struct pair_map by_file; /* the same, from a reader's struct perfpin_file */
	struct pair_map unnamed; /* a struct file_functions and an offset -> struct function */
	struct dict sources; /* a runtime's function, by its text, and a line -> struct function * */
};

/* Call when the reader's files are freed. */
void known_functions_forget_files(struct known_functions *known);
void known_functions_clear(struct known_functions *known);

/*
 * These return the place of a function, which is valid until the next call, or NULL when out of
 * memory. The caller fills a place that holds NULL.
 */
const struct function **recall_symbol(struct known_functions *known,
				      const struct perfpin_frame *frame, enum function_kind side,
				      const char *symbol);
const struct function **recall_unnamed(struct known_functions *known,
				       const struct perfpin_frame *frame, enum function_kind side,
				       __u64 offset);
const struct function **recall_source(struct known_functions *known,
				      const struct perfpin_function *source, __u32 line);

/* The file of a function, before it is escaped. */
const char *frame_file_name(const struct perfpin_frame *frame, enum function_kind side);
