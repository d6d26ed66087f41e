// SPDX-License-Identifier: MIT
/*
 * Rewrites a filter with typographic quotes and spaces into the plain language. The tokenizer does
 * not accept them itself, because a monitor stores its filter as text, and any release must compile
 * that text to the same tests.
 */
#include "base/log.h"
#include "base/text.h"
#include "config/filter.h"
#include "config/filter_tokens.h"
#include "config/typography.h"

/* Each copy_*() function writes one token to out, and returns the text that follows the token. */

static const char *copy_straight_string(const char *opening, FILE *out)
{
	const char *closing = closing_quote(opening);
	const char *end = closing ? closing + 1 : strchr(opening, '\0');

	fwrite(opening, 1, end - opening, out);
	return end;
}

static const char *copy_typographic_string(const char *opening, const char *closing, FILE *out)
{
	const char *start = opening + quote_length(opening);
	char name[PERFPIN_FILTER_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)(closing - start), start);
	trim_blanks(name);
	warn_of_lookalikes(name, true);
	fputc('"', out);
	for (const char *at = name; *at; at++) {
		if (is_escape(at))
			fputc(*at++, out);
		else if (*at == '"' || (*at == '\\' && !at[1]))
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
	return closing + quote_length(closing);
}

static bool is_delimiter(const char *at)
{
	return strchr(FILTER_SPACES FILTER_SYMBOLS FILTER_QUOTES, *at);
}

/*
 * A non-ASCII space in the middle of a word can be part of a name. The only two words that follow
 * each other without a symbol between them are a field and "in".
 */
static bool ends_word(const char *at)
{
	const char *next = skip_blanks(at);

	return is_delimiter(at) || is_delimiter(next) ||
	       (next > at && word_is(next, 2, "in") && *skip_blanks(next + 2) == '(');
}

static const char *copy_word(const char *start, FILE *out)
{
	char word[PERFPIN_FILTER_SIZE];
	const char *end = start;

	while (!ends_word(end))
		end += is_escape(end) ? 2 : 1;
	snprintf(word, sizeof(word), "%.*s", (int)(end - start), start);
	warn_of_lookalikes(word, false);
	fputs(word, out);
	return end;
}

static int copy_tokens(const char *text, FILE *out)
{
	for (const char *at = text; *at;) {
		if (strchr(FILTER_SPACES FILTER_SYMBOLS, *at)) {
			fputc(*at++, out);
		} else if (blank_length(at)) {
			fputc(' ', out);
			at += blank_length(at);
		} else if (strchr(FILTER_QUOTES, *at)) {
			at = copy_straight_string(at, out);
		} else if (!quote_length(at)) {
			at = copy_word(at, out);
		} else if (closing_quote(at)) {
			at = copy_typographic_string(at, closing_quote(at), out);
		} else {
			return tokens_error(&(struct tokens){ .text = text, .start = at },
					    "the closing quote is missing");
		}
	}
	return 0;
}

static int refuse_long_filter(void)
{
	return log_usage("the filter is longer than %d bytes; use ranges or prefixes",
			 PERFPIN_FILTER_SIZE - 1);
}

int filter_set_typed(struct perfpin_config *config, const char *typed)
{
	AUTO(free_ptr) char *text = strdup(typed);
	AUTO(free_ptr) char *plain = NULL;
	size_t length = 0;
	AUTO(close_file) FILE *out = open_memstream(&plain, &length);
	struct filter compiled;
	const char *removed;
	int err;

	if (!text || !out)
		return log_oom();
	unwrap_value(text);
	if (strlen(text) >= sizeof(config->filter))
		return refuse_long_filter();
	err = copy_tokens(text, out);
	if (err)
		return err;
	/* Trailing spaces stay, since a repeated start compares this text with the running
	 * monitor's. */
	removed = after_prefix(typed + strspn(typed, FILTER_SPACES), text);
	if (removed && !removed[strspn(removed, FILTER_SPACES)])
		fputs(removed, out);
	if (fflush(out))
		return log_oom();
	if (length >= sizeof(config->filter))
		return refuse_long_filter();
	memcpy(config->filter, plain, length + 1);
	return filter_compile(config, &compiled);
}
