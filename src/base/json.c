// SPDX-License-Identifier: MIT
#include "base/json.h"

#include "base/text.h"

static void write_string(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		size_t plain = strcspn(text, "\"\\");

		fwrite(text, 1, plain, out);
		text += plain;
		if (*text)
			fprintf(out, "\\%c", *text++);
	}
	fputc('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputs(", ", json->out);
	if (key) {
		write_string(json->out, key);
		fputs(": ", json->out);
	}
	json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc(bracket, json->out);
	json->needs_comma = false;
	json->depth++;
}

void json_close(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->needs_comma = --json->depth > 0;
	if (!json->depth)
		fputc('\n', json->out);
}

void json_text(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	write_string(json->out, text);
}

void json_raw(struct json *json, const char *key, const char *value)
{
	begin_value(json, key);
	fputs(value, json->out);
}

void json_name(struct json *json, const char *key, const char *raw)
{
	AUTO(free_ptr) char *text = raw ? text_escape_dup(raw) : NULL;

	if (text)
		json_text(json, key, text);
	else
		json_null(json, key);
}

void json_number(struct json *json, const char *key, __u64 number)
{
	begin_value(json, key);
	fprintf(json->out, "%llu", number);
}

void json_real(struct json *json, const char *key, double number)
{
	begin_value(json, key);
	fprintf(json->out, "%.6g", number);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
	begin_value(json, key);
	fputs("null", json->out);
}

void json_number_if(struct json *json, const char *key, bool known, __u64 number)
{
	if (known)
		json_number(json, key, number);
	else
		json_null(json, key);
}
