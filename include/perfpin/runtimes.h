/* SPDX-License-Identifier: MIT */
/*
 * The frames of an interpreter or a VM, as they lie in a profile ring. They are kept apart from the
 * native frames, so a reader that does not know them still gets the native stack.
 */
#ifndef PERFPIN_RUNTIMES_H
#define PERFPIN_RUNTIMES_H

#include <perfpin/abi.h>

enum perfpin_language {
	PERFPIN_LANGUAGE_NATIVE,
	PERFPIN_LANGUAGE_PYTHON,
	PERFPIN_LANGUAGE_JAVA,
	PERFPIN_LANGUAGE_JAVASCRIPT,
};

/* Whether a sample has its runtime's frames, and if not, why. */
enum perfpin_runtime_end {
	PERFPIN_RUNTIME_ABSENT, /* no runtime was found */
	PERFPIN_RUNTIME_COMPLETE,
	PERFPIN_RUNTIME_TOO_DEEP,    /* the middle or the outer end of the stack is not kept */
	PERFPIN_RUNTIME_BROKEN,	     /* the runtime's memory was unreadable, corrupt or changing */
	PERFPIN_RUNTIME_UNNAMED,     /* every frame is there, but some have no function */
	PERFPIN_RUNTIME_NO_FRAMES,   /* the thread was running none of the language's code */
	PERFPIN_RUNTIME_NO_THREAD,   /* the runtime's state for the thread was not found */
	PERFPIN_RUNTIME_UNSUPPORTED, /* this version of the runtime is not supported */
	PERFPIN_RUNTIME_ENDS,
};

/* These go on from enum perfpin_record_type. */
enum perfpin_runtime_record_type {
	PERFPIN_RECORD_RUNTIME = 9,
	PERFPIN_RECORD_SOURCE,
	PERFPIN_RECORD_FUNCTION,
	PERFPIN_RECORD_RUNTIME_CALLERS,
};

#define PERFPIN_RUNTIME_NAME_SIZE 32

struct perfpin_runtime_record {
	struct perfpin_record header;	      /* value: enum perfpin_language */
	char name[PERFPIN_RUNTIME_NAME_SIZE]; /* with the version, such as "CPython 3.12" */
};

/* Names are stored as the runtime holds them. */
enum perfpin_encoding {
	PERFPIN_TEXT_BYTES, /* UTF-8, as a rule */
	PERFPIN_TEXT_LATIN1,
	PERFPIN_TEXT_UTF16,
	PERFPIN_TEXT_UTF32,
	PERFPIN_TEXT_CLASS, /* a JVM's pkg/Class, which reads "pkg.Class." */
};

enum perfpin_cut {
	PERFPIN_CUT_NONE,
	PERFPIN_CUT_START,
	PERFPIN_CUT_END,
};

/* One piece of a name. Its bytes follow, padded with zeros so that the next starts at a word. */
struct perfpin_text {
	__u16 size;    /* in bytes */
	__u8 encoding; /* enum perfpin_encoding */
	__u8 cut;      /* enum perfpin_cut: where it lacks what did not fit */
};

/* A PERFPIN_RECORD_FUNCTION, or the PERFPIN_RECORD_SOURCE that names the file it is from. */
struct perfpin_name_record {
	struct perfpin_record header; /* value: the function's source as a ref, or 0 */
	__u32 first_line;	      /* or 0 */
	__u32 reserved;
	__u64 pieces[PERFPIN_RECORD_SIZE / 8 - 2]; /* struct perfpin_text, to the record's end */
};

/*
 * A runtime frame is 24-bit ref of the function << 40 | line << 16 | flags | step. The ref and the
 * line are 0 if they are not known. The sum of the steps of a frame and of all its callees is its
 * place: the index of the native frame that runs it.
 */
#define PERFPIN_RUNTIME_REF_SHIFT  40
#define PERFPIN_RUNTIME_LINE_SHIFT 16
#define PERFPIN_RUNTIME_LINE_MASK  0xffffffU
#define PERFPIN_RUNTIME_STEP_MASK  0x3fffU

enum perfpin_runtime_flag {
	/* It stands for the middle of a very deep stack. */
	PERFPIN_RUNTIME_OMITTED = 1 << 14,
	/* The native frame is its JIT code, or the interpreter's loop, and need not be shown. */
	PERFPIN_RUNTIME_REPLACES = 1 << 15,
};

#define PERFPIN_RUNTIME_CALLERS_PER_RECORD 32

struct perfpin_runtime_callers_record {
	struct perfpin_record header; /* value: ref of the record with the next frames, or 0 */
	__u64 frames[PERFPIN_RUNTIME_CALLERS_PER_RECORD]; /* innermost first, to the record's end */
};

/*
 * A count record's reserved byte is an enum perfpin_runtime_end. Unless that is 0, the record ends
 * with this.
 */
struct perfpin_runtime_link {
	__u32 runtime; /* ref */
	__u32 callers; /* ref, or 0 */
	__u64 leaf;    /* the innermost frame, or PERFPIN_RUNTIME_NO_LEAF */
};

#define PERFPIN_RUNTIME_NO_LEAF (~0ULL)

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_runtime_record, 40);
PERFPIN_ASSERT_SIZE(perfpin_text, 4);
PERFPIN_ASSERT_SIZE(perfpin_name_record, PERFPIN_RECORD_SIZE);
PERFPIN_ASSERT_SIZE(perfpin_runtime_link, 16);
#endif

#endif /* PERFPIN_RUNTIMES_H */
