// SPDX-License-Identifier: MIT
#include "symbols/fold.h"

/* What a consumer would take for syntax is escaped in the way of text_escape(). */
static bool reads_as_syntax(const char *name, const char *at)
{
	if (*at == ' ')
		/* Lines are trimmed, and a number at the end passes for a second count. */
		return at == name || !at[1 + strspn(at + 1, "0123456789.")];
	return *at == ';' || (at > name && streq(at - 1, "_[k]"));
}

void fold_function(FILE *stream, const struct function *function)
{
	const char *name = function->name;

	if (ftell(stream))
		fputc(';', stream);
	for (const char *at = name; *at; at++) {
		if (reads_as_syntax(name, at))
			fprintf(stream, "\\x%02x", *at);
		else
			fputc_unlocked(*at, stream);
	}
	if (function->kind == FUNCTION_KERNEL)
		fputs("_[k]", stream);
}
