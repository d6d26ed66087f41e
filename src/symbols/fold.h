/* SPDX-License-Identifier: MIT */
/* The text of a folded stack: "comm;outermost;...;innermost". */
#pragma once

#include "symbols/symbolizer.h"

/* Appends a function to the stack that stream has up to its position. */
void fold_function(FILE *stream, const struct function *function);
