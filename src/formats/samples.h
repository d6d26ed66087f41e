/* SPDX-License-Identifier: MIT */
/* The formats of `tail`: a line for each sample or loss. */
#pragma once

#include "query/status.h"
#include "symbols/wait_kinds.h"

/* stack is ignored for an entry that stands for lost samples. */
void sample_write_text(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out);
void sample_write_json(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out);

/* Writes "unit=web.service " and the like, for each label that the path has. */
void labels_write_text(const char *path, FILE *out);

/* Writes the keys "stack" and "truncated". */
void stack_write_json(const struct named_stack *stack, struct json *json);

/* What follows the name of a function in a stack: "_[k]" for the kernel's, else nothing. */
const char *function_suffix(const struct function *function);

/* Adds the keys pid, tid and comm to the open object. */
void waker_write_json(const struct perfpin_waker *given, struct json *json);
