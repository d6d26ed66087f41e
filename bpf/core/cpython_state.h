/* SPDX-License-Identifier: MIT */
/* The state of CPython's unwinder. Like struct walk, it is in a map for the verifier's sake. */
#pragma once

#include "shared/cpython.h"

#define CPYTHON_KNOWN_THREADS 128
#define CPYTHON_COPY_SIZE     1024

#define CPYTHON_WINDOW_SIZE 2048

/* The room after a copy. The verifier knows only that a field's offset fits in a byte. */
#define CPYTHON_FIELD_ROOM (256 + 8)

/* A copy of the latest object of one kind, or of the aligned window that it is in. */
struct cpython_window {
	__u64 start;
	__u32 size;
	__u32 object; /* where it is in the copy */
	__u64 copy[(CPYTHON_WINDOW_SIZE + CPYTHON_FIELD_ROOM) / 8];
};

/* The search for the sampled thread's PyThreadState. */
struct cpython_search {
	__u64 thread_pointer;
	__u64 interpreter; /* the next whose list is to be searched */
	__u64 thread;	   /* the next to look at */
	__u32 is_alone;	   /* the process has no other thread */
	__u32 is_idle;	   /* a state of this thread was seen, but had no frames */
};

/* The characters of a str object. */
struct cpython_string {
	__u64 type;
	__u64 text;
	__u64 hash;
	__u32 size;
	__u32 encoding; /* enum perfpin_encoding */
};

/* The decoder of a code object's line table. */
struct cpython_lines {
	__u64 table; /* the address of its bytes */
	__u64 size;
	__s64 wanted; /* the offset of the instruction in the bytecode, in bytes */
	__s64 end;    /* of the instructions that the entries so far cover */
	__s32 line;
	__u32 varint;
	__u32 varint_bits;
	__u8 is_in_varint;
	__u8 has_no_line;
	__u8 has_failed;
};

struct cpython_state {
	struct cpython_search search;
	__u64 frame;	    /* the next to store */
	__u64 cycle_mark;   /* a frame that has been stored */
	__u64 cframe;	    /* 3.11 and 3.12: of the call of the loop that runs that frame */
	__u64 outer_cframe; /* 3.11: that of the call before, and its current frame */
	__u64 outer_frame;
	__u64 next_cframe; /* 3.11: the one before the latest that was read */
	__u32 placed;	   /* how many frames have their place */
	__u32 native;	   /* the first native frame that can still be a place */
	__u32 outer_loops; /* before 3.11: the calls of the loop beyond a deep stack's gap */
	__u32 anchor;	   /* the low half of the stack address that is searched for */
	__u32 place;	   /* the result of that search, with its flags */

	/* Of the latest frame. */
	__u64 code;
	__u64 check;
	__u64 instruction;
	__u64 tlbc_index;
	__u64 filename;
	__u64 filename_hash;
	struct cpython_string string;
	struct cpython_lines lines;

	__u64 frames_start;
	__u64 frames_size;
	/* These are words because clang would load a word from an array of char byte by byte. */
	__u64 frames[(CPYTHON_WINDOW_SIZE + CPYTHON_FIELD_ROOM) / 8];
	__u64 copy[CPYTHON_COPY_SIZE / 8 + 1];
	struct cpython_window codes;
	struct cpython_window strings;

	/* Addresses of thread states, by thread. They outlive a sample, and are only hints. */
	__u64 known_threads[CPYTHON_KNOWN_THREADS];
};
