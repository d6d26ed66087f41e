/* SPDX-License-Identifier: MIT */
/* Writes one cgroup's CPU and memory, window by window. */
#pragma once

#include "model/trend.h"

/* Shows the latest most_rows windows as a table. Each line begins with indent. */
void trend_write_text(const struct trend *trend, size_t most_rows, const char *indent, FILE *out);
void trend_write_json(const struct trend *trend, struct json *json, const char *key);
