/* SPDX-License-Identifier: MIT */
/* The descriptor of a file that holds an interpreter or a VM. `sync` writes it into the pool. */
#pragma once

#include "synced_files.h"

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_CPYTHON,
	RUNTIME_HOTSPOT,
	RUNTIME_V8,
	RUNTIME_KINDS
};

#define RUNTIME_BIT(kind) (1U << (kind))
#define ALL_RUNTIMES	  (RUNTIME_BIT(RUNTIME_KINDS) - RUNTIME_BIT(RUNTIME_CPYTHON))

/* The index in perfpin_config.later of the RUNTIME_BIT()s of those that are turned off. */
#define CONFIG_RUNTIMES_OFF 4

/*
 * The pool outlives an upgrade, so programs can meet another release's descriptors. Change this
 * whenever the layout of a descriptor or of any runtime's data changes, and they are ignored.
 */
#define RUNTIME_MAGIC 0x72740001

#define RUNTIME_SEGMENTS 4
#define RUNTIME_WORDS	 64

struct runtime_descriptor {
	__u32 magic;
	__u8 kind; /* enum runtime_kind */
	__u8 is_supported;
	__u8 has_jit; /* its frames can be in anonymous memory */
	__u8 reserved;
	char name[32]; /* with the version, such as "CPython 3.12" */
	struct code_segment code[RUNTIME_SEGMENTS];
	__u64 data[53]; /* a struct of the runtime's own, with link-time addresses */
};

PERFPIN_ASSERT_SIZE(runtime_descriptor, RUNTIME_WORDS * 8);
_Static_assert(RUNTIME_WORDS % RULE_WORDS, "table_has_runtime() needs a remainder");

/*
 * A descriptor follows the rules of its file's table, where the first release's sampler does not
 * look. It is not a whole number of rules long, so a table's size tells whether it has one.
 */
static inline __attribute__((always_inline)) int table_has_runtime(const struct unwind_table *table)
{
	return table->rows && (table->words - TABLE_RULES(table->rows)) % (__u32)RULE_WORDS;
}
