/* SPDX-License-Identifier: MIT */
/* What a CPU knows of the runtimes in the processes that it samples. */
#pragma once

#include "core/common.h"
#include "shared/runtime.h"

/* The runtime whose frames are being walked. */
struct runtime {
	__u64 load_bias; /* what to add to a link-time address */
	__u64 serial;	 /* of the table that the descriptor was copied from */
	struct runtime_descriptor descriptor;
};

/* An executable mapping of a runtime's file. */
struct runtime_mapping {
	__u64 start;
	__u32 offset;
	__u32 size;
	struct unwind_table table;
};

/* The runtime that a process's JIT code belongs to, or how far the search for it has got. */
struct known_jit {
	__u64 process;	   /* see jit_process_key() */
	__u64 next;	   /* the address to look at, or 0 when the search is over */
	__u64 searched_ns; /* the time of the sample that last searched */
	struct runtime_mapping mapping;
};
