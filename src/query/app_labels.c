// SPDX-License-Identifier: MIT
#include "query/app_labels.h"

#define SEPARATORS ",="

static char *append_word(char *end, const char *word)
{
	for (; *word; word++) {
		if (strchr(SEPARATORS "%", *word))
			end += sprintf(end, "%%%02X", *word);
		else
			*end++ = *word;
	}
	return end;
}

const char *labels_join(const struct perfpin_entry *entry, char line[static LABEL_LINE_SIZE])
{
	char *end = line;

	for (size_t i = 0; i < entry->label_count; i++) {
		if (i)
			*end++ = ',';
		end = append_word(end, entry->labels[i].key);
		*end++ = '=';
		end = append_word(end, entry->labels[i].value);
	}
	*end = '\0';
	return line;
}

void labels_take_word(const char **line, char *word, size_t size)
{
	const char *at = *line, *end = at + strcspn(at, SEPARATORS);

	for (; at < end && size > 1; size--) {
		const bool is_encoded = *at == '%' && end - at >= 3;

		*word++ =
			(char)(is_encoded ? strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at);
		at += is_encoded ? 3 : 1;
	}
	*word = '\0';
	*line = *end ? end + 1 : end;
}
