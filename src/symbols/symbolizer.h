/* SPDX-License-Identifier: MIT */
/* Turns stacks into function names. A frame with no symbol stays file+0xoffset or [unresolved]. */
#pragma once

#include <perfpin/perfpin.h>

#include "symbols/locations.h"

enum function_kind {
	FUNCTION_USER,
	FUNCTION_KERNEL,
	FUNCTION_CUT,	/* stands for the frames that a cut-off stack lacks */
	FUNCTION_STATE, /* not a function: the innermost frame of a wait, such as [sleeping] */
	FUNCTION_GROUP, /* not a function: a comm or other name that stacks are grouped by */
};

/* Equal functions are one object, which lives as long as the symbolizer. */
struct function {
	const char *name; /* both have been through text_escape() */
	const char *file; /* the base name, or "" */
	enum function_kind kind;
	enum perfpin_language language;
	bool is_unnamed; /* it has no symbol, so its name is file+0xoffset or [unresolved] */
	bool is_exception_entry;
	unsigned int index;		 /* below symbolizer_function_count() */
	const struct location *location; /* set only with symbol_options.by_address */
};

static inline int function_compare(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name);

	if (order)
		return order;
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->file, b->file);
}

/* The limit for one stack. Further inlined calls are charged to the function that they are in. */
#define MAX_INLINED_FRAMES 512
#define MAX_NAMED_DEPTH \
	((PERFPIN_MAX_DEPTH + 1) + 2 * (PERFPIN_MAX_USER_DEPTH + 1) + MAX_INLINED_FRAMES + 1)

/* Innermost first: the kernel stack, then the user stack, each followed by a mark if cut off. */
struct named_stack {
	const struct function *functions[MAX_NAMED_DEPTH];
	size_t depth;
	size_t inlined;
	bool cut;
};

struct symbolizer;

int symbolizer_new(const struct symbol_options *symbol_options, struct symbolizer **ret);

/* Sets the reader that the next entries come from. Functions stay valid across readers. */
void symbolizer_use(struct symbolizer *symbolizer, struct perfpin_reader *reader);

/*
 * Keeps memory level as processes come and go. Call it often, between reads. It can free every
 * struct function, and every struct perfpin_file of the reader.
 */
void symbolizer_trim(struct symbolizer *symbolizer);

void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_RELEASE(free_symbolizer, struct symbolizer *, symbolizer_free)

int symbolizer_name_entry(struct symbolizer *symbolizer, const struct perfpin_entry *entry,
			  struct named_stack *ret);

/* These return NULL when out of memory. */
const struct function *symbolizer_name_group(struct symbolizer *symbolizer, const char *name);
const struct function *symbolizer_name_state(struct symbolizer *symbolizer, const char *name);

/*
 * Returns whether JIT code was renamed during one of these windows. The window's counts leave such
 * a frame unnamed, but its single samples can be named by their times.
 */
bool symbolizer_needs_single_samples(struct symbolizer *symbolizer, __u64 from_ns, __u64 to_ns);

unsigned int symbolizer_function_count(const struct symbolizer *symbolizer);

/* Warns of frames that got no name or line, if the operator can fix the cause. */
void symbolizer_warn(const struct symbolizer *symbolizer);
