// SPDX-License-Identifier: MIT
#include "reader/labels.h"

#include "reader/snapshot.h"

static const char hex_digits[] = "0123456789abcdef";

static bool is_zero(const __u8 *id, size_t size)
{
	while (size && !id[size - 1])
		size--;
	return !size;
}

bool parse_trace_id(const char *text, __u8 *id, size_t size)
{
	if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size])
		return false;
	for (size_t i = 0; i < size; i++)
		id[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return !is_zero(id, size);
}

/* Returns an empty string for an id of zeros. */
static const char *format_id(const __u8 *id, size_t size, char *text)
{
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = hex_digits[id[i] >> 4];
		text[2 * i + 1] = hex_digits[id[i] & 15];
	}
	text[2 * size] = '\0';
	return is_zero(id, size) ? "" : text;
}

/* Keeps the labels in order of their keys. Of two with the same key, the first wins. */
static void insert(struct perfpin_label *labels, int *count, const char *key, const char *value)
{
	int at = 0;

	while (at < *count && strcmp(labels[at].key, key) < 0)
		at++;
	if (!*key || !*value || (at < *count && streq(labels[at].key, key)))
		return;
	memmove(&labels[at + 1], &labels[at], ((*count)++ - at) * sizeof(*labels));
	labels[at] = (struct perfpin_label){ .key = key, .value = value };
}

int labels_decode(const struct perfpin_labels_record *record, struct decoded_labels *ret)
{
	const size_t size = MIN(record->header.size, sizeof(*record)) -
			    offsetof(struct perfpin_labels_record, text);
	const __u32 stored = record->header.value & 0xffff, omitted = record->header.value >> 16;
	size_t at = 0;
	int count = 0;

	if (stored > PERFPIN_MAX_STORED_LABELS)
		return -ESTALE;
	insert(ret->of, &count, PERFPIN_LABEL_TRACE_ID,
	       format_id(record->trace_id, sizeof(record->trace_id), ret->trace_id));
	insert(ret->of, &count, PERFPIN_LABEL_SPAN_ID,
	       format_id(record->span_id, sizeof(record->span_id), ret->span_id));
	if (omitted) {
		snprintf(ret->omitted, sizeof(ret->omitted), "%u", omitted);
		insert(ret->of, &count, PERFPIN_LABEL_OMITTED, ret->omitted);
	}
	/* Two NULs take the place of the two sizes, so the copy is as long as the text. */
	for (__u32 i = 0; i < stored; i++) {
		const __u8 *label = &record->text[at];
		char *key = &ret->text[at], *value;

		if (at + 2 > size || at + 2 + label[0] + label[1] > size ||
		    label[0] > PERFPIN_MAX_LABEL_KEY || label[1] > PERFPIN_MAX_LABEL_VALUE)
			return -ESTALE;
		value = key + label[0] + 1;
		*(char *)mempcpy(key, label + 2, label[0]) = '\0';
		*(char *)mempcpy(value, label + 2 + label[0], label[1]) = '\0';
		insert(ret->of, &count, key, value);
		at += 2 + label[0] + label[1];
	}
	return count;
}

static bool string_is_valid(const struct snapshot *snapshot, __u32 at, size_t longest)
{
	const char *strings = SECTION(snapshot, STRINGS, char);

	return at < COUNT_OF(snapshot, STRINGS) && strings[at] &&
	       strnlen(strings + at, longest + 1) <= longest;
}

bool snapshot_labels_are_valid(const struct snapshot *snapshot)
{
	const struct snapshot_process_labels *set =
		SECTION(snapshot, PROCESS_LABELS, struct snapshot_process_labels);
	const struct snapshot_label *label = SECTION(snapshot, LABELS, struct snapshot_label);

	for (__u32 i = 0; i < COUNT_OF(snapshot, PROCESS_LABELS); i++, set++)
		if (set->count > PERFPIN_MAX_LABELS ||
		    (__u64)set->first + set->count > COUNT_OF(snapshot, LABELS) ||
		    (i && set->process <= set[-1].process))
			return false;
	for (__u32 i = 0; i < COUNT_OF(snapshot, LABELS); i++, label++)
		if (!string_is_valid(snapshot, label->key, PERFPIN_MAX_LABEL_KEY) ||
		    !string_is_valid(snapshot, label->value, PERFPIN_MAX_LABEL_VALUE))
			return false;
	return true;
}

static int compare_with_process(const void *key, const void *element)
{
	return COMPARE(*(const __u32 *)key,
		       ((const struct snapshot_process_labels *)element)->process);
}

__u32 snapshot_decode_labels(const struct snapshot *snapshot, __u32 process,
			     struct decoded_labels *ret)
{
	const struct snapshot_label *labels = SECTION(snapshot, LABELS, struct snapshot_label);
	const char *strings = SECTION(snapshot, STRINGS, char);
	const struct snapshot_process_labels *set = NULL;
	int count = 0;

	if (COUNT_OF(snapshot, PROCESS_LABELS))
		set = bsearch(&process, SECTION(snapshot, PROCESS_LABELS, void),
			      COUNT_OF(snapshot, PROCESS_LABELS), sizeof(*set),
			      compare_with_process);
	for (__u32 i = 0; set && i < set->count; i++)
		insert(ret->of, &count, strings + labels[set->first + i].key,
		       strings + labels[set->first + i].value);
	return count;
}

const char *perfpin_entry_label(const struct perfpin_entry *entry, const char *key)
{
	for (size_t i = 0; i < entry->label_count; i++)
		if (streq(entry->labels[i].key, key))
			return entry->labels[i].value;
	return NULL;
}

int perfpin_entry_trace(const struct perfpin_entry *entry, __u8 trace_id[PERFPIN_TRACE_ID_SIZE],
			__u8 span_id[PERFPIN_SPAN_ID_SIZE])
{
	__u8 trace[PERFPIN_TRACE_ID_SIZE], span[PERFPIN_SPAN_ID_SIZE];

	if (!parse_trace_id(perfpin_entry_label(entry, PERFPIN_LABEL_TRACE_ID) ?: "", trace,
			    sizeof(trace)) ||
	    !parse_trace_id(perfpin_entry_label(entry, PERFPIN_LABEL_SPAN_ID) ?: "", span,
			    sizeof(span)))
		return -ENOENT;
	memcpy(trace_id, trace, sizeof(trace));
	memcpy(span_id, span, sizeof(span));
	return 0;
}
