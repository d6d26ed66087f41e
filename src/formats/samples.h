/* SPDX-License-Identifier: MIT */
/* The formats of `tail`: a line for each sample or loss. */
#pragma once

#include "query/status.h"
#include "symbols/symbolizer.h"

/* stack is not looked at for a loss. */
void sample_write_text(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out);
void sample_write_json(const struct status *status, const struct perfpin_entry *entry,
		       const struct named_stack *stack, FILE *out);

/* The keys "stack" and "truncated". */
void stack_write_json(const struct named_stack *stack, struct json *json);
