// SPDX-License-Identifier: MIT
#include "config/filter_tokens.h"

#include <stdarg.h>

#include "base/log.h"

#define EXCERPT 20

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

int tokens_error(const struct tokens *tokens, const char *format, ...)
{
	int column = 1, shown = (int)strnlen(tokens->start, EXCERPT);
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	for (const char *byte = tokens->text; byte < tokens->start; byte++)
		column += !continues_character(*byte);
	while (continues_character(tokens->start[shown]))
		shown++;
	if (!*tokens->start)
		return log_usage("bad filter at column %d, its end: %s", column, message);
	return log_usage("bad filter at column %d, '%.*s%s': %s", column, shown, tokens->start,
			 tokens->start[shown] ? "..." : "", message);
}

static int take_symbol(struct tokens *tokens)
{
	/* Longer symbols come first, so that <= is not read as <. */
	static const char *const symbols[] = { "==", "!=", "<=", ">=", "&&", "||",
					       "<",  ">",  "!",	 "(",  ")",  "," };

	tokens->kind = TOKEN_SYMBOL;
	for_each_row(symbol, symbols) {
		tokens->rest = after_prefix(tokens->start, *symbol);
		if (tokens->rest) {
			snprintf(tokens->value, sizeof(tokens->value), "%s", *symbol);
			return 0;
		}
	}
	return tokens_error(tokens, "write %c%c", *tokens->start, *tokens->start);
}

static int take_value(struct tokens *tokens)
{
	const char quote[] = { (char)(strchr(FILTER_QUOTES, *tokens->start) ? *tokens->start : 0),
			       '\0' };
	const char *ends = *quote ? quote : FILTER_SPACES FILTER_SYMBOLS FILTER_QUOTES;
	const char *at = tokens->start + strlen(quote);
	char *out = tokens->value;

	tokens->kind = TOKEN_VALUE;
	for (; !strchr(ends, *at); at++) {
		if (tokens->is_prefix)
			return tokens_error(tokens,
					    "'*' can only end a name; write \\* for a real one");
		if (is_escape(at))
			*out++ = *++at;
		else if (*at == '*')
			tokens->is_prefix = true;
		else
			*out++ = *at;
	}
	*out = '\0';
	if (*quote && !*at)
		return tokens_error(tokens, "the closing %s is missing", quote);
	tokens->rest = at + strlen(quote);
	return 0;
}

int tokens_next(struct tokens *tokens)
{
	tokens->start = tokens->rest + strspn(tokens->rest, FILTER_SPACES);
	tokens->is_prefix = false;
	tokens->value[0] = '\0';
	tokens->kind = TOKEN_END;
	if (!*tokens->start)
		return 0;
	return strchr(FILTER_SYMBOLS, *tokens->start) ? take_symbol(tokens) : take_value(tokens);
}

int tokens_begin(struct tokens *tokens, const char *text)
{
	tokens->text = tokens->rest = text;
	return tokens_next(tokens);
}
