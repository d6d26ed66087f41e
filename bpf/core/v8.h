/* SPDX-License-Identifier: MIT */
/* The state of the unwinder for V8. */
#pragma once

#include "core/common.h"
#include "shared/v8.h"

#define V8_STRING_DEPTH 16

/* The JIT code that holds the walk's pc. Pointers to objects are tagged. */
struct v8_code {
	__u64 start; /* of the instructions */
	__u64 object;
	__u64 deopt_data;
	__u64 id; /* tells it from all other optimised code of its thread */
	__u32 kind;
	__u32 is_optimised;
};

/* A table of source positions that is being decoded. */
struct v8_positions {
	__u64 bytes;  /* their address */
	__u64 wanted; /* an offset in the code */
	__u64 offset;
	__u64 position;
	__u64 number; /* as much of it as has been decoded */
	__u32 shift;
	__u32 has_offset; /* the next number is the second of its pair */
};

/* A table of safepoints that is being searched. */
struct v8_safepoints {
	__u64 entry; /* the address of the latest */
	__u32 entry_size;
	__u32 offset_size;
	__u32 offset; /* in the code, of the latest */
	__u32 wanted;
};

struct v8_state {
	__u32 has_failed;  /* a read has failed since this was cleared */
	__u32 pc_is_guess; /* the callee had no frame, so the walk's pc may be a stale one */

	__u64 thread;	       /* see v8_unique() */
	__u64 lines[V8_LINES]; /* the addresses of those that this sample has copied */

	__u64 script;	  /* the latest that this sample has met */
	__u64 script_key; /* see v8_script_key() */
	__u64 caller_key; /* see v8_push_cached_caller() */
	__u64 callees;	  /* how many functions were pushed before that caller */

	struct v8_code code;
	struct v8_positions positions;
	struct v8_safepoints safepoints;
	__u64 strings[V8_STRING_DEPTH]; /* the parts of a string that are yet to be copied */
	__u64 string_count;
};
