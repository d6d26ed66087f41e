/* SPDX-License-Identifier: MIT */
/* The share of each runtime's samples that have its frames, for `status` and for reports. */
#pragma once

#include "base/json.h"
#include "query/runtime_shares.h"

/* Writes a line for each runtime, which begins with prefix. */
void runtimes_write_text(const struct runtime_shares *shares, const char *prefix, FILE *out);

/* Writes the member "runtimes". */
void runtimes_write_json(const struct runtime_shares *shares, struct json *json);
