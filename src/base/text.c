// SPDX-License-Identifier: MIT
#include "base/text.h"

#define LONGEST_WORD 40

/* Returns the length of the character at text, or 0 if it is not well-formed UTF-8. */
static size_t utf8_decode(const unsigned char *text, uint32_t *ret)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7f >> length);

	if (text[0] < 0x80) {
		*ret = text[0];
		return 1;
	}
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret = code;
	return length;
}

size_t utf8_length(const char *text)
{
	uint32_t code;

	return utf8_decode((const unsigned char *)text, &code);
}

static bool is_safe_to_print(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
	bool breaks_or_reorders =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool not_xml = code == 0xfffe || code == 0xffff;

	return !control && !breaks_or_reorders && !not_xml;
}

/*
 * A backslash needs escaping only if it starts a sequence that perfpin itself could have written.
 * Leaving the others alone keeps systemd's foo\x2dbar.service as it is.
 */
static bool reads_as_escape(const char *text)
{
	long byte;

	if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, "0123456789abcdef") < 2)
		return false;
	byte = strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
	return byte <= ' ' || byte >= 0x7f || strchr("\\;[", (int)byte);
}

char *text_escape(char *out, const char *raw)
{
	char *end = out;

	while (*raw) {
		uint32_t code = 0;
		size_t length = utf8_decode((const unsigned char *)raw, &code);

		if (length && is_safe_to_print(code) && !reads_as_escape(raw)) {
			end = mempcpy(end, raw, length);
			raw += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*raw++);
		}
	}
	*end = '\0';
	return out;
}

char *text_escape_dup(const char *raw)
{
	AUTO(free_ptr) char *worst = malloc(ESCAPED_SIZE(strlen(raw)));

	return worst ? strdup(text_escape(worst, raw)) : NULL;
}

char *text_trim(char *text)
{
	static const char blanks[] = " \t\r";

	for (char *end = strchr(text, '\0'); end > text && strchr(blanks, end[-1]);)
		*--end = '\0';
	return text + strspn(text, blanks);
}

bool word_is(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

unsigned int text_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
	unsigned int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {};

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					 cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

void nearest_consider(struct nearest *nearest, const char *known)
{
	unsigned int distance = text_distance(nearest->typed, known);

	if (!nearest->best || distance < nearest->distance) {
		nearest->best = known;
		nearest->distance = distance;
	}
}
