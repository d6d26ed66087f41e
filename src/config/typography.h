/* SPDX-License-Identifier: MIT */
/*
 * Word processors, chat programs and web pages replace quotes, dashes and spaces with Unicode
 * characters that look almost the same. These functions recognise them in a setting's value.
 */
#pragma once

#include "base/base.h"

/* Each returns the length in bytes of the character at text if it is of that kind, or else 0. */
size_t blank_length(const char *text); /* any space, or an invisible character */
size_t quote_length(const char *text); /* a straight or typographic quote */

const char *skip_blanks(const char *text);

/* Removes the blanks at both ends, in place. */
void trim_blanks(char *text);

/*
 * Returns the quote that closes the one at opening, or NULL. A straight quote is closed only by
 * the same character. A typographic one is closed by any quote of its kind, single or double, that
 * ends a word, since languages pair them differently and ’ is also an apostrophe.
 */
const char *closing_quote(const char *opening);

/* Returns true if text is in straight quotes, with no such quote inside. */
bool is_plainly_quoted(const char *text);

/* Removes, in place, the blanks around a value, a final ';' or ',', and quotes around all of it. */
void unwrap_value(char *text);

/* Replaces each blank with a space and each dash with '-', in place. */
void replace_lookalikes(char *text);

/* Warns if a name has a character that is more likely to be a typing mistake than part of it. */
void warn_of_lookalikes(const char *name, bool was_quoted);
