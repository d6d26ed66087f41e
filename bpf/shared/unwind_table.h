/* SPDX-License-Identifier: MIT */
/* The layout of unwind tables. User space writes them and the sampler reads them. */
#pragma once

#include <perfpin/abi.h>

enum rule_kind {
	RULE_UNKNOWN,	    /* nothing is known, so the frame pointer is tried */
	RULE_PLAIN,	    /* the CFA is sp or fp + an offset, and the return address is saved */
	RULE_GENERAL,	    /* see the flags */
	RULE_FRAME_POINTER, /* known to have a frame record, which may lead to another stack */
	RULE_OUTERMOST,
	RULE_SIGNAL, /* the trampoline that a handler returns to */
	RULE_UNSUPPORTED,
};

enum rule_flag {
	RULE_DEREFERENCE = 1 << 0,    /* the CFA is *(register + cfa_offset) + cfa_addend */
	RULE_FP_BY_FP = 1 << 1,	      /* fp_offset is from fp, not from the CFA */
	RULE_RA_IN_REGISTER = 1 << 2, /* the return address is in ra_register */
	RULE_INNERMOST_ONLY = 1 << 3, /* in a caller, it is RULE_FRAME_POINTER */
	RULE_AFTER_CLONE = 1 << 4,    /* outermost if register 0 is 0: this is the new thread */
};

/*
 * Rules that the first release lacks. Its sampler can be given our tables and ignores this field,
 * so each comes with a kind that is safe on its own.
 */
enum rule_extension {
	RULE_NO_EXTENSION,

	/* With RULE_UNSUPPORTED: as RULE_DEREFERENCE, but 8 * ra_register is added to the address. */
	RULE_INDEXED_CFA,

	/*
	 * Go has left a goroutine's stack for the thread's. cfa_offset is the offset of m.curg. On
	 * the goroutine's stack, the function's frame record is at its sp + cfa_addend, and has
	 * only the return address unless saves_fp is set.
	 */
	RULE_GO_SYSTEMSTACK, /* with RULE_FRAME_POINTER */
	RULE_GO_ASMCGOCALL, /* likewise; g is at sp + ra_offset, its stack's depth at sp + bx_offset
			     */
	RULE_GO_MORESTACK,  /* with RULE_OUTERMOST; fp_offset is the offset of g.sched.bp */
};

/* How to get from a frame to its caller's. The CFA is the caller's stack pointer. */
struct rule {
	__s32 cfa_offset;
	__s32 ra_offset; /* the three offsets are from the CFA */
	__s32 fp_offset; /* equal to ra_offset unless saves_fp */
	__s16 bx_offset; /* bx is the only other register that a CFA is based on across calls */
	__s16 cfa_addend;
	__u8 kind;
	__u8 flags;
	__u8 cfa_register; /* DWARF's numbers */
	__u8 ra_register;
	__u8 from_fp; /* these three are 0 or 1 */
	__u8 saves_fp;
	__u8 saves_bx;
	__u8 extension;
};

#define RULE_WORDS (sizeof(struct rule) / 8)
#define MAX_RULES  (1 << 16)
#define ROW_BITS   24

/*
 * In the pool, a table has three parts, each starting at a word: the rows' file offsets in order,
 * 32 bits each; the rows' rule numbers, 16 bits each; and the rules. A row applies up to the next
 * row's offset, and the first row is at offset 0.
 */
struct unwind_table {
	__u32 start;
	__u32 rows;
	__u32 words;
	__u32 serial; /* never used twice; written last, and 0 for none */
} __attribute__((aligned(8)));

#define TABLE_NUMBERS(rows) (((rows) + 1) / 2)
#define TABLE_RULES(rows)   (TABLE_NUMBERS(rows) + ((rows) + 3) / 4)

/*
 * The catalog is a set-associative map from a file to its table. Entry 0 only holds a serial that
 * grows with every change. Sets of CATALOG_WAYS entries follow it.
 */
struct catalog_entry {
	struct perfpin_file_id id; /* zeros for the vDSO */
	struct unwind_table table;
	__u64 used_ns;
};

#define CATALOG_WAYS 8

/* One entry for each 4 KiB of the pool. */
#define CATALOG_SETS(pool_words) ((pool_words) / 512 / CATALOG_WAYS + 1)

static inline __attribute__((always_inline)) __u32
catalog_first_way(const struct perfpin_file_id *id, __u32 pool_words)
{
	__u64 hash = (id->inode * 0x9e3779b97f4a7c15ULL + id->size) * 0x9e3779b97f4a7c15ULL;

	return 1 + (hash >> 32) % CATALOG_SETS(pool_words) * CATALOG_WAYS;
}

#define CACHED_RULES 512
#define CACHED_STEPS 1024

/* For the keys, see to_rule_key(). */
struct cached_rule {
	__u64 key;
	struct rule rule;
};

/* A plain rule of a small frame, in the form that is quickest to apply. */
struct cached_step {
	__u64 key;
	__u16 cfa_offset;
	__u16 ra_offset; /* from sp */
	__u8 fp_below;	 /* bytes below the return address, or 0 if fp is not saved */
	__u8 bx_below;	 /* words below the CFA, or 0 if bx is not saved */
	__u8 from_fp;	 /* if set, fp points at a frame record */
	__u8 is_outermost;
};

#define FUNCTION_SETS 512
#define V8_HINTS      1024

/* A runtime's frame, with the fields of struct name_ref. For the key, see function_key(). */
struct cached_function {
	__u64 key;
	__u64 oldest;
	__u32 ref;
	__u32 line;
};

#define NMETHOD_SETS 256

/* Leads from a pc to the heap block of the method that HotSpot compiled there. */
struct cached_nmethod {
	__u64 key;
	__u32 distance;
	__u32 compile_id;
	__u32 frame_size;  /* or 0 if a frame at this pc needs more than that */
	__u32 collections; /* their count when the method was last seen to be there */
};

#define V8_LINES      32
#define V8_LINE_WORDS 64

/* Each CPU has one. */
struct rule_cache {
	struct cached_step steps[CACHED_STEPS];
	struct cached_rule rules[CACHED_RULES];
	struct cached_function functions[FUNCTION_SETS][2]; /* the younger way is first */
	struct cached_nmethod nmethods[NMETHOD_SETS][2];
	__u32 v8_hints[V8_HINTS];		 /* see v8_find_optimised_code() */
	__u64 v8_lines[V8_LINES][V8_LINE_WORDS]; /* see v8_load() */
};

#define MAX_MODULES 512

/* A kernel module's code. Entry 0 holds their number in size, and the rest are sorted by address. */
struct module_text {
	__u64 start;
	__u64 size; /* 0 once it has been unloaded */
	__u64 hash;
	__u64 name;    /* its first seven bytes */
	char path[32]; /* "[name]" */
};

PERFPIN_ASSERT_SIZE(rule, 24);
PERFPIN_ASSERT_SIZE(catalog_entry, 64);
