/* SPDX-License-Identifier: MIT */
/* Writes a monitor's status as text or JSON. */
#pragma once

#include "query/status.h"

void status_write_text(const struct status *status, FILE *out);
void status_write_json(const struct status *status, struct json *json);

/* Writes null if ns is 0. */
void status_write_time(const struct status *status, struct json *json, const char *key, __u64 ns);
void contexts_write_json(struct json *json, const char *key, __u8 contexts);
