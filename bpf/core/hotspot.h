/* SPDX-License-Identifier: MIT */
/* The state of the unwinder for HotSpot. */
#pragma once

#include "core/common.h"
#include "shared/hotspot.h"

#define CODE_HEAPS 4

struct code_heap {
	__u64 start;
	__u64 size;
	__u64 segmap;
	__u64 log2_segment;
};

/* The JVM that this CPU sampled last. */
struct jvm {
	__u64 process; /* or 0 if the rest is not valid */
	struct code_heap heaps[CODE_HEAPS];
	__u64 call_stub_return;
	__u64 interpreter_queue;
	__u64 interpreter;
	__u64 collections_at; /* the address of their count, or 0 if the collector keeps none */

	/* These are read for each sample. */
	__u32 interpreter_size;
	__u32 collections;
};

/* A piece of generated code: a compiled method, which HotSpot calls an nmethod, or a stub. */
struct code_blob {
	__u64 address;
	__u64 code;	      /* its first instruction */
	__u64 frame_size;     /* in bytes, or 0 if it has no fixed size */
	__u64 frame_complete; /* the end of its prologue, or 0 */
	__u32 compile_id;     /* never used twice in a process; 0 for a stub */
	__u32 size;
	__u8 block[HOTSPOT_BLOCK_SIZE + 8]; /* a copy of its heap block's start */
};

/* How much of its frame a function has on the stack. */
struct frame_shape {
	__u64 size;
	__u64 has_record; /* it ends with the caller's frame pointer and the return address */
};

struct pc_desc {
	__s32 pc_offset;
	__u32 scope;
	__u32 objects;
	__u32 flags;
};

/* C2 inlines 15 levels deep, and more where the library forces it to. */
#define MAX_INLINE_DEPTH 64

struct scope_chain {
	__u32 count;
	__u32 next; /* the offset of the next scope to read, or 0 */
	struct scope {
		__u16 method;	/* its number in the nmethod */
		__u16 bytecode; /* the index of the instruction that it is at, plus one */
	} scopes[MAX_INLINE_DEPTH];
};

struct line_search {
	__u64 next; /* the address of the table's next entry */
	__s32 bytecodes_left;
	__u32 line;
};

#define CODE_BEFORE_PC 64
#define CODE_FROM_PC   32

struct hotspot {
	struct jvm jvm;
	struct code_blob blob;
	struct frame_shape shape;
	union {
		__u8 bytes[CODE_BEFORE_PC + CODE_FROM_PC];
		__u32 words[(CODE_BEFORE_PC + CODE_FROM_PC) / 4];
	} code;
	char stub_name[64];
	struct pc_desc descs[2]; /* on each side of the walk's pc */
	struct scope_chain before, after;
	struct line_search lines;
	__u8 stream[16];
	__u64 stream_at;

	/* The state of loops, which the verifier would otherwise track. */
	__u64 position;
	__u64 limit;
	__u64 word; /* the result of jvm_read() */
};
