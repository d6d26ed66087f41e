/* SPDX-License-Identifier: MIT */
/* The state of the unwinder for V8. */
#pragma once

#include "core/common.h"
#include "shared/v8.h"

#define V8_OBJECT_WORDS 16
#define V8_CHUNK_WORDS	128
#define V8_STRING_DEPTH 16

/* The JIT code that holds the walk's pc. Pointers to objects are tagged. */
struct v8_code {
	__u64 start; /* of the instructions */
	__u64 deopt_data;
	__u64 positions;
	__u64 id; /* tells it from all other optimised code of its thread */
	__u32 is_optimised;
};

/* A table of source positions that is being decoded. */
struct v8_positions {
	__u64 bytes; /* their address */
	__u64 size;
	__s64 wanted; /* an offset in the code */
	__s64 offset;
	__u64 position;
	__u64 number; /* as much of it as has been decoded */
	__u32 shift;
	__u32 has_offset; /* the next number is the second of its pair */
};

struct v8_state {
	__u32 has_failed;  /* a read has failed since this was cleared */
	__u32 pc_is_guess; /* the callee had no frame, so the walk's pc may be a stale one */

	/* Frames often share these, so they are read once for each sample. */
	__u64 script;
	__u64 script_id;
	__u64 stream_map;

	struct v8_code code;
	struct v8_positions positions;
	__u64 strings[V8_STRING_DEPTH]; /* the parts of a string that are yet to be copied */
	__u64 string_count;

	__u64 word;
	__u64 object[V8_OBJECT_WORDS];
	__u64 chunk[V8_CHUNK_WORDS];
};
