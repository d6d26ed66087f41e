/* SPDX-License-Identifier: MIT */
/* Names from the host are arbitrary bytes. This turns them into text. */
#pragma once

#include "base/base.h"

#define ESCAPED_SIZE(raw_size) (4 * (raw_size) + 1)

/*
 * Writes valid UTF-8 with no control character: any other byte becomes \xNN. Distinct names stay
 * distinct, also after a format has escaped ';', ' ' or '[' in the same way. out holds
 * ESCAPED_SIZE(strlen(raw)) bytes. Returns out.
 */
char *text_escape(char *out, const char *raw);

/* Like text_escape(), but allocates the result. Returns NULL when out of memory. */
char *text_escape_dup(const char *raw);

/* Returns the length in bytes of the character at text, or 0 if it is not well-formed UTF-8. */
size_t utf8_length(const char *text);

/* Cuts spaces, tabs and carriage returns off the end, and returns what follows those at the start. */
char *text_trim(char *text);

/* Returns true if the first length bytes of text equal word, ignoring case. */
bool word_is(const char *text, size_t length, const char *word);

/* Returns the edit distance of two short words: insertions, deletions, changes and swaps. */
unsigned int text_distance(const char *a, const char *b);

/* Tracks which of several known words is closest to a mistyped one. */
struct nearest {
	const char *typed;
	const char *best;
	unsigned int distance;
};

void nearest_consider(struct nearest *nearest, const char *known);
