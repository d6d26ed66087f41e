/* SPDX-License-Identifier: MIT */
/*
 * All of an entry's labels as one line, such as "route=/cart,user=ann", so that they can be one
 * level of a call tree. Any ',', '=' or '%' in a key or value is percent-encoded.
 */
#pragma once

#include "base/text.h"
#include "reader/labels.h"

#define LABEL_LINE_SIZE \
	(PERFPIN_MAX_LABELS * 3 * (PERFPIN_MAX_LABEL_KEY + PERFPIN_MAX_LABEL_VALUE + 1))

/* Returns line, which is empty if the entry has no labels. */
const char *labels_join(const struct perfpin_entry *entry, char line[static LABEL_LINE_SIZE]);

/* Takes the first key or value from such a line, and decodes it. size includes the NUL. */
void labels_take_word(const char **line, char *word, size_t size);
