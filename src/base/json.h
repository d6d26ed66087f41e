/* SPDX-License-Identifier: MIT */
/* Writes JSON, one top-level value to a line. key is escaped text, or NULL outside an object. */
#pragma once

#include "base/base.h"

struct json {
	FILE *out;
	unsigned int depth;
	bool needs_comma;
};

/* bracket is '{' or '[', and '}' or ']'. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* The caller has already passed text through text_escape(). */
void json_text(struct json *json, const char *key, const char *text);
/* Escapes raw, which may hold any bytes. Writes null if raw is NULL. */
void json_name(struct json *json, const char *key, const char *raw);
/* value is JSON already. */
void json_raw(struct json *json, const char *key, const char *value);

void json_number(struct json *json, const char *key, __u64 number);
void json_real(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* Writes null unless known is true, so that a value that was not measured never reads as 0. */
void json_number_if(struct json *json, const char *key, bool known, __u64 number);
