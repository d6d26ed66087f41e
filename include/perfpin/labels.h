/* SPDX-License-Identifier: MIT */
/*
 * The labels that an application had set when a sample was taken: Go's pprof labels, and the ids of
 * a trace and a span. A monitor reads them only with --app-labels.
 */
#ifndef PERFPIN_LABELS_H
#define PERFPIN_LABELS_H

#include <perfpin/abi.h>

/* The index in perfpin_config.later of a word that is 1 with --app-labels. */
#define PERFPIN_CONFIG_APP_LABELS 12

#define PERFPIN_TRACE_ID_SIZE 16
#define PERFPIN_SPAN_ID_SIZE  8

/* A label with a longer key is left out. A longer value is cut, and then ends in "...". */
#define PERFPIN_MAX_LABEL_KEY	63
#define PERFPIN_MAX_LABEL_VALUE 127

/* A record has at most this many labels, in this many bytes. */
#define PERFPIN_MAX_STORED_LABELS 16
#define PERFPIN_LABEL_TEXT_SIZE	  984

/* This goes on from enum perfpin_record_type. */
#define PERFPIN_RECORD_LABELS 19

/* A process record's reserved field is the ref of one of these, or 0. */
struct perfpin_labels_record {
	struct perfpin_record header; /* value: labels that are left out << 16 | labels in text */
	__u8 trace_id[PERFPIN_TRACE_ID_SIZE]; /* both are zeros outside a trace */
	__u8 span_id[PERFPIN_SPAN_ID_SIZE];
	/* For each label, a byte with the key's size, one with the value's, the key and the value. */
	__u8 text[PERFPIN_LABEL_TEXT_SIZE];
};

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_labels_record, 1016);
#endif

#ifndef __bpf__

#include <perfpin/counters.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An entry has the ids as labels, in lower-case hexadecimal. */
#define PERFPIN_LABEL_TRACE_ID "trace_id"
#define PERFPIN_LABEL_SPAN_ID  "span_id"
/* If any labels are left out, this one has their number. */
#define PERFPIN_LABEL_OMITTED "labels_omitted"

#define PERFPIN_MAX_LABELS (PERFPIN_MAX_STORED_LABELS + 3)

/* Both are raw bytes, and neither is empty. */
struct perfpin_label {
	const char *key;
	const char *value;
};

struct perfpin_entry;

/* Returns the value, which is valid as long as the entry, or NULL if it has no such label. */
PERFPIN_API const char *perfpin_entry_label(const struct perfpin_entry *entry, const char *key);

/* Gives the ids as bytes. -ENOENT unless the entry has both, in the form of W3C Trace Context. */
PERFPIN_API int perfpin_entry_trace(const struct perfpin_entry *entry,
				    __u8 trace_id[PERFPIN_TRACE_ID_SIZE],
				    __u8 span_id[PERFPIN_SPAN_ID_SIZE]);

#ifdef __cplusplus
}
#endif

#endif /* __bpf__ */

#endif /* PERFPIN_LABELS_H */
