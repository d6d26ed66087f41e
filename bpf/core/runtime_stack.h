/* SPDX-License-Identifier: MIT */
/* The frames that a runtime's unwinder has found for the current sample. */
#pragma once

#include <perfpin/runtimes.h>

#include "core/runtime.h"

/* A record that names a function or a source file. It is 0 if there is none. */
struct name_ref {
	__u64 oldest; /* the lower of its position and its source's */
	__u32 ref;
	__u32 line; /* of the frame; the runtime's unwinder sets this */
};

/* This is valid only if the sample's runtime is set. */
struct runtime_stack {
	struct runtime_mapping mapping; /* of the runtime's file */
	struct perfpin_runtime_link link;
	struct name_ref function; /* the result of function_find() and function_intern() */
	struct name_ref source;	  /* the result of source_intern() */
	__u64 process;		  /* tells apart address spaces, in the keys of the cache */
	__u32 file;   /* the bits of a native frame that tell the runtime's file, or 0 if none has
			 them */
	__u32 end;    /* enum perfpin_runtime_end */
	__u32 walked; /* how many frames were found */
	__u32 has_unnamed;
	/* As in struct deep_stack. Each has its place among all the native frames, not a step. */
	__u64 frames[2 * PERFPIN_DEPTH_AT_EACH_END];
};
