// SPDX-License-Identifier: MIT
#include "config/typography.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"

#define ASCII_SPACES " \t\n\v\f\r"
#define OTHER_SPACES \
	"\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
/* The soft hyphen, zero-width characters, marks of writing direction and the byte order mark. */
#define INVISIBLES    "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
#define DASHES	      "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\uff0d"
#define SINGLE_QUOTES "‘’‚‛‹›´`"
#define DOUBLE_QUOTES "“”„‟«»＂"

/* Returns the length of the character at text if set contains it, or else 0. */
static size_t length_in(const char *text, const char *set)
{
	size_t length = utf8_length(text);

	return length && memmem(set, strlen(set), text, length) ? length : 0;
}

size_t blank_length(const char *text)
{
	return length_in(text, ASCII_SPACES OTHER_SPACES INVISIBLES);
}

size_t quote_length(const char *text)
{
	return length_in(text, "'\"" SINGLE_QUOTES DOUBLE_QUOTES);
}

const char *skip_blanks(const char *text)
{
	while (blank_length(text))
		text += blank_length(text);
	return text;
}

/* Shortens text to the part from start up to end. */
static void keep(char *text, const char *start, const char *end)
{
	memmove(text, start, end - start);
	text[end - start] = '\0';
}

void trim_blanks(char *text)
{
	const char *start = skip_blanks(text), *end = start;

	while (*skip_blanks(end))
		end = skip_blanks(end) + 1;
	keep(text, start, end);
}

static const char *quotes_like(const char *quote)
{
	return length_in(quote, "'" SINGLE_QUOTES) ? "'" SINGLE_QUOTES : "\"" DOUBLE_QUOTES;
}

const char *closing_quote(const char *opening)
{
	const bool is_straight = length_in(opening, "'\"");

	for (const char *at = opening + quote_length(opening); *at; at++) {
		size_t length = length_in(at, quotes_like(opening));

		if (*at == '\\' && at[1] && strchr("'\"\\", at[1]))
			at++;
		else if (is_straight ? *at == *opening :
				       length && !isalnum((unsigned char)at[length]))
			return at;
	}
	return NULL;
}

bool is_plainly_quoted(const char *text)
{
	const char *closing = length_in(text, "'\"") ? strchr(text + 1, *text) : NULL;

	return closing && !closing[1];
}

/* Undoes the escaping of quotes in a quoted value: \" as in C, or "" as in CSV. */
static void unescape_quotes(char *text, char quote)
{
	const char *first = strchr(text, quote);
	char escape;

	if (!first)
		return;
	if (first > text && first[-1] == '\\')
		escape = '\\';
	else if (first[1] == quote && !strchr(" ,)&|", first[2])) /* not an empty string */
		escape = quote;
	else
		return;
	for (const char *in = text; (*text = *in); in++, text++)
		if (*in == escape && (in[1] == quote || in[1] == escape))
			*text = *++in;
}

/*
 * Returns the last character of text if it closes a quote at the start, or NULL. With more quotes
 * in between, the first of those decides: it opens a name in "comm == "a"", but it closes the
 * first string in "comm" == "a".
 */
static const char *enclosing_quote(const char *text)
{
	const char *first = NULL, *last = NULL;

	if (!quote_length(text))
		return NULL;
	for (const char *at = text + 1; *at; at++) {
		if (length_in(at, quotes_like(text))) {
			first = first ?: at;
			last = at;
		}
	}
	if (!last || last[quote_length(last)])
		return NULL;
	return first == last || strchr(" =(,\\", first[-1]) ? last : NULL;
}

void unwrap_value(char *text)
{
	const char *closing, *start;
	size_t length;
	char quote;

	trim_blanks(text);
	length = strlen(text);
	if (length > 1 && strchr(";,", text[length - 1])) {
		text[length - 1] = '\0';
		trim_blanks(text);
	}
	if (is_plainly_quoted(text)) {
		/* Straight quotes protect everything but ASCII spaces at the ends. */
		start = text + 1 + strspn(text + 1, " \t");
		closing = strrchr(text, *text);
		while (closing > start && isspace((unsigned char)closing[-1]))
			closing--;
		keep(text, start, closing);
		return;
	}
	closing = enclosing_quote(text);
	if (!closing)
		return;
	quote = *quotes_like(text);
	keep(text, text + quote_length(text), closing);
	trim_blanks(text);
	unescape_quotes(text, quote);
}

void replace_lookalikes(char *text)
{
	char *out = text;

	while (*text) {
		size_t blank = blank_length(text), dash = length_in(text, DASHES);

		if (length_in(text, INVISIBLES)) {
			text += blank;
		} else if (blank || dash) {
			*out++ = blank ? ' ' : '-';
			text += blank + dash;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

void warn_of_lookalikes(const char *name, bool was_quoted)
{
	static const struct {
		const char *characters, *problem, *fix;
	} kinds[] = {
		{ DASHES, "a typographic dash", "type - instead" },
		{ SINGLE_QUOTES DOUBLE_QUOTES, "a typographic quote", "remove it" },
		{ OTHER_SPACES, "a non-ASCII space", "type a plain space instead" },
		{ INVISIBLES, "an invisible character", "type the name again" },
	};
	const char *sign = was_quoted ? NULL : strpbrk(name, "#;");

	if (sign) {
		log_warning("the name '%s' contains '%c'; put a space before a comment, or quotes around the name",
			    name, *sign);
		return;
	}
	for (const char *at = name; *at; at += utf8_length(at)) {
		if (!utf8_length(at)) {
			log_warning("the name '%s' is not UTF-8; unless those bytes are meant, save or type it as UTF-8",
				    name);
			return;
		}
		/* An apostrophe within a word is usual. */
		if (at > name && after_prefix(at, "’") && isalnum((unsigned char)at[strlen("’")]))
			continue;
		for_each_row(kind, kinds) {
			if (length_in(at, kind->characters)) {
				log_warning("the name '%s' contains %s; unless that is part of the name, %s",
					    name, kind->problem, kind->fix);
				return;
			}
		}
	}
}
