/* SPDX-License-Identifier: MIT */
/* An entry's labels, from a profile ring or from a snapshot. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

/* Returns false unless text is 2 * size hexadecimal digits, and not all zeros. */
bool parse_trace_id(const char *text, __u8 *id, size_t size);

/* What the reader's entry points to. */
struct decoded_labels {
	struct perfpin_label of[PERFPIN_MAX_LABELS];
	char text[PERFPIN_LABEL_TEXT_SIZE];
	char trace_id[2 * PERFPIN_TRACE_ID_SIZE + 1];
	char span_id[2 * PERFPIN_SPAN_ID_SIZE + 1];
	char omitted[sizeof("65535")];
};

/* Returns the number of labels, or -ESTALE if the record contradicts itself. */
int labels_decode(const struct perfpin_labels_record *record, struct decoded_labels *ret);

/* A snapshot's rows that differ in their labels refer to separate copies of their process. */
struct snapshot_process_labels {
	__u32 process;
	__u32 first; /* where its labels are in SECTION_LABELS */
	__u32 count;
};

struct snapshot_label {
	__u32 key;
	__u32 value;
};

PERFPIN_ASSERT_SIZE(snapshot_process_labels, 12);
PERFPIN_ASSERT_SIZE(snapshot_label, 8);

struct snapshot;

/* The strings have been checked. */
bool snapshot_labels_are_valid(const struct snapshot *snapshot);

/* Returns the number of labels. */
__u32 snapshot_decode_labels(const struct snapshot *snapshot, __u32 process,
			     struct decoded_labels *ret);
