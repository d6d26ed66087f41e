/* SPDX-License-Identifier: MIT */
/* The tokenizer for filter expressions. */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

#define FILTER_SPACES  " \t\r\n"
#define FILTER_SYMBOLS "()=!<>&|," /* the characters that start a symbol */
#define FILTER_QUOTES  "\"'"

enum token_kind {
	TOKEN_END,
	TOKEN_SYMBOL, /* an operator, a parenthesis or a comma */
	TOKEN_VALUE,  /* a bare word, or a quoted string */
};

struct tokens {
	const char *text;
	const char *start; /* of the current token */
	const char *rest;

	enum token_kind kind;
	char value[PERFPIN_FILTER_SIZE]; /* without quotes, escapes and a final '*' */
	bool is_prefix;			 /* the value ended in '*' */
};

/* These log what is wrong and return -EUSAGE. */
int tokens_begin(struct tokens *tokens, const char *text);
int tokens_next(struct tokens *tokens);
/* The message gives the current token's column and text. */
PRINTF(2) int tokens_error(const struct tokens *tokens, const char *format, ...);

/* A backslash escapes only these characters, so systemd's a\x2db.service needs no escaping. */
static inline bool is_escape(const char *at)
{
	return at[0] == '\\' && at[1] && strchr(FILTER_QUOTES "\\*", at[1]);
}

static inline bool token_is(const struct tokens *tokens, const char *symbol)
{
	return tokens->kind == TOKEN_SYMBOL && streq(tokens->value, symbol);
}
