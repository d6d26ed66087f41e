// SPDX-License-Identifier: MIT
#include "serve/messages.h"

#include <ctype.h>

#include "serve/http_request.h"

/* Flags that have no parameter of the same name. Only the operator can act on some of them. */
static const struct rewording {
	const char *flag;
	const char *words;
} rewordings[] = {
	{ .flag = "-e", .words = "event=" },
	{ .flag = "--memory", .words = "memory budget for the monitor" },
	{ .flag = "--symbols DIR", .words = "'perfpin serve --symbols DIR'" },
	{ .flag = "one with --last", .words = "one with 'perfpin snapshot --last'" },
};

/* If text starts with a flag that has other words, writes them. Returns the length that it
 * replaced. */
static size_t reword_flag(const char *text, FILE *out)
{
	const char *name = after_prefix(text, "--");
	size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz-") : 0;

	for_each_row(row, rewordings) {
		const char *rest = after_prefix(text, row->flag);

		if (rest && strchr(" ,;\n", *rest)) {
			fputs(row->words, out);
			return rest - text;
		}
	}
	if (!name || !is_parameter(name, length))
		return 0;
	fprintf(out, "%.*s=", (int)length, name);
	/* "--unit nginx" becomes "unit=nginx". */
	if (name[length] == ' ' && !after_prefix(name + length, " or "))
		length++;
	return name + length - text;
}

char *reword_for_http(const char *messages)
{
	char *result = NULL;
	size_t size;
	FILE *out = open_memstream(&result, &size);
	/* Quotes hold a name, a value that was given, or a whole command, and those must stay. */
	bool is_quoted = false;

	if (!out)
		return NULL;
	for (const char *at = messages; *at;) {
		const bool starts_word = at > messages && at[-1] == ' ';
		const size_t replaced = starts_word && !is_quoted ? reword_flag(at, out) : 0;

		if (replaced) {
			at += replaced;
			continue;
		}
		if (*at == '\'')
			is_quoted = is_quoted ? isalnum((unsigned char)at[1]) : starts_word;
		is_quoted &= *at != '\n';
		fputc(*at++, out);
	}
	if (fclose(out))
		free(TAKE_PTR(result));
	return result;
}
