/* SPDX-License-Identifier: MIT */
/* Writes what cgroups have used, in each format of `stat`. */
#pragma once

#include "model/accounts.h"

void accounts_write_text(const struct accounts *accounts, FILE *out);
void accounts_write_json(const struct accounts *accounts, FILE *out);
void accounts_write_prometheus(const struct accounts *accounts, FILE *out);

/* The width of a measure's column in a table. */
int measure_width(const struct measure *measure);
