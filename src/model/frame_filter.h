/* SPDX-License-Identifier: MIT */
/* --focus and --ignore, which keep or drop whole stacks by the names of their frames. */
#pragma once

#include <regex.h>

#include "symbols/symbolizer.h"

/* A zeroed filter keeps every stack. */
struct frame_filter {
	regex_t focus;
	regex_t ignore;
	bool has_focus;
	bool has_ignore;
	__u8 *verdicts; /* by a function's index, so that each name is matched only once */
	size_t capacity;
};

/* The patterns are extended regular expressions, or NULL. Logs a bad one. */
int frame_filter_init(struct frame_filter *filter, const char *focus, const char *ignore);
void frame_filter_release(struct frame_filter *filter);

static inline bool frame_filter_is_set(const struct frame_filter *filter)
{
	return filter->has_focus || filter->has_ignore;
}

/* Returns 1 if the stack is kept, 0 if it is dropped, or -ENOMEM. */
int frame_filter_keeps(struct frame_filter *filter, const struct named_stack *stack);

/* For a function of a stack that was kept. Without --focus, every function matches. */
bool frame_filter_is_focus(const struct frame_filter *filter, const struct function *function);
