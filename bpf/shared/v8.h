/* SPDX-License-Identifier: MIT */
/* What the unwinder needs to know of one build of V8. */
#pragma once

#include "runtime.h"

struct v8_layout {
	/* The file offsets of the builtins. V8 maps them a second time, beside its JIT code. */
	__u32 builtins_start;
	__u32 builtins_size;

	/* Instance types. */
	__u16 first_function_type;
	__u16 last_function_type;
	__u16 shared_type; /* a SharedFunctionInfo, which all closures of one function share */
	__u16 scope_info_type;
	__u16 script_type;
	__u16 debug_info_type; /* or 0, if a DebugInfo never takes the place of the script */
	__u16 code_type;

	/* Offsets in bytes. */
	__u8 map_type;
	__u8 function_shared;
	__u8 shared_name;
	__u8 shared_script;
	__u8 shared_literal_id;
	__u8 script_name;
	__u8 script_id;
	__u8 scope_flags;
	__u8 scope_local_count;
	__u8 scope_locals;
	__u8 stream_instructions;
	__u8 code_deopt_data;
	__u8 code_positions;
	__u8 code_start; /* or 0, if the instructions are in the code object */
	__u8 code_flags;
	__u8 code_size;

	/* Indexes in the deoptimisation data. */
	__u8 deopt_literals;
	__u8 deopt_id;
	__u8 deopt_shared;
	__u8 deopt_inlinings;
	__u8 deopt_shared_is_wrapped;

	/* Kinds of code. */
	__u8 baseline_kind; /* those of optimised code follow it */
	__u8 maglev_kind;   /* or 0, if its tables are not understood */

	/* What frames have in place of a context, or 0. */
	__u8 regexp_marker;
	__u8 wasm_marker;
};

_Static_assert(sizeof(struct v8_layout) <= sizeof(((struct runtime_descriptor *)0)->data),
	       "the layout must fit in a descriptor");
