/* SPDX-License-Identifier: MIT */
/* The data in a CPython descriptor. Most of it is the offsets of fields, which have CPython's
 * names. */
#pragma once

#include "runtime.h"

/* The unwinder copies this much of each object, so the fields that it needs must lie within it. */
#define CPYTHON_THREAD_SIZE 256
#define CPYTHON_FRAME_SIZE  128
#define CPYTHON_CODE_SIZE   256
#define CPYTHON_STRING_SIZE 128

struct cpython_offsets {
	struct {
		__u16 interpreters_head;
	} runtime;
	struct {
		__u16 next;
		__u16 threads_head;
	} interpreter;
	struct {
		__u16 next;
		__u16 interp;
		__u16 thread_id;
		__u16 frame; /* in 3.11 and 3.12, of the pointer to a cframe */
	} thread;
	struct {
		__u16 current_frame;
		__u16 previous;
	} cframe;
	struct {
		__u16 previous;
		__u16 code;
		__u16 instruction; /* f_lasti, prev_instr or instr_ptr */
		__u16 state;	   /* f_executing in 3.9, and f_stackdepth in 3.10 */
		__u16 owner;	   /* from 3.12 */
		__u16 tlbc_index;  /* or 0 unless threads have their own copies of the bytecode */
	} frame;
	struct {
		__u16 filename;
		__u16 name; /* co_qualname, from 3.11 */
		__u16 linetable;
		__u16 firstlineno;
		__u16 version;	/* from 3.12 */
		__u16 bytecode; /* before 3.11 the size of the object, which has none in it */
		__u16 tlbc;
	} code;
	struct {
		__u16 type;
		__u16 size; /* of a bytes or code object, and a string's length */
		__u16 tp_name;
		__u16 bytes;
	} object;
	struct {
		__u16 state;
		__u16 kind_shift; /* in state. The bits compact and ascii follow kind's three */
		__u16 ascii_text;
		__u16 compact_text;
	} string;
};

struct cpython_range {
	__u32 offset; /* in the file */
	__u32 size;
};

struct cpython_layout {
	__u64 runtime; /* the address of _PyRuntime */
	/* Up to 3.10: _PyEval_EvalFrameDefault(), and the part that the compiler has split off. */
	struct cpython_range loop[2];
	__u16 minor;
	__u16 thread_size; /* these three cover the fields that are needed */
	__u16 frame_size;
	__u16 code_size;
	struct cpython_offsets offsets;
};

_Static_assert(sizeof(struct cpython_layout) <= sizeof(((struct runtime_descriptor *)0)->data),
	       "a descriptor has no room for this");
