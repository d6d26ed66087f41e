/* SPDX-License-Identifier: MIT */
/* Where a file's code keeps the application's labels. `sync` writes this into the pool. */
#pragma once

#include <perfpin/labels.h>

#include "runtime.h"

/* How a thread-local variable is found. All but the first begin at a slot of the GOT. */
enum tls_model {
	TLS_NONE,
	TLS_LOCAL_EXEC,	     /* it is at a fixed offset from the thread pointer */
	TLS_INITIAL_EXEC,    /* the slot has that offset */
	TLS_DESCRIPTOR,	     /* the next slot has that offset, or leads to a module and an offset */
	TLS_GENERAL_DYNAMIC, /* the slot has a module, and the next an offset in its block */
};

enum go_labels {
	GO_LABELS_NONE,
	GO_LABELS_MAP,
	GO_LABELS_SLICE, /* from Go 1.24 */
};

/* Change this with the layout. Its low byte lies where a rule has its kind, and is no kind. */
#define LABEL_SOURCE_MAGIC 0x6c6201ff

/*
 * This follows the rules of its file's table, before any runtime's descriptor. It is as long as a
 * rule, so programs that do not know it take it for one that no row has.
 */
struct label_source {
	/*
	 * For otel_thread_ctx_v1: its offset from the thread pointer, or the slot's from where the
	 * mapping of the file's code would have the file's first byte.
	 */
	__s64 context;
	__s32 go_g;	 /* on x86-64, the offset of the current g from the thread pointer */
	__u16 go_curg;	 /* the offset of m.curg */
	__u16 go_labels; /* the offset of g.labels */
	__u32 magic;
	__u8 tls_model; /* enum tls_model */
	__u8 is_musl;
	__u8 go_layout; /* enum go_labels */
	__u8 reserved;
};

_Static_assert(sizeof(struct label_source) == sizeof(struct rule) &&
		       __builtin_offsetof(struct label_source, magic) ==
			       __builtin_offsetof(struct rule, kind),
	       "a source of labels must pass for a rule");
