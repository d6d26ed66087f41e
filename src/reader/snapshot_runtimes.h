/* SPDX-License-Identifier: MIT */
/* A snapshot's sections for the frames of interpreters and VMs. These layouts are frozen. */
#pragma once

#include <perfpin/perfpin.h>

/*
 * The runtime's frames of the rows that have one user stack. Rows that differ in these frames refer
 * to separate copies of the native stack.
 */
struct snapshot_runtime_stack {
	__u32 stack; /* where the native frames are in SECTION_STACKS */
	__u32 name;
	__u32 first; /* where its frames are in SECTION_RUNTIME_FRAMES */
	__u16 depth;
	__u8 language;
	__u8 end;
};

struct snapshot_runtime_frame {
	__u32 function; /* 1 + its index in SECTION_RUNTIME_FUNCTIONS, or 0 */
	__u32 line;
	__u16 place;
	__u16 flags;
};

struct snapshot_runtime_function {
	__u32 name;
	__u32 file;
	__u32 first_line;
	__u32 language;
};

PERFPIN_ASSERT_SIZE(snapshot_runtime_stack, 16);
PERFPIN_ASSERT_SIZE(snapshot_runtime_frame, 12);
PERFPIN_ASSERT_SIZE(snapshot_runtime_function, 16);

struct snapshot;

/* Returns the element for a user stack, or NULL. The elements are in order of their stacks. */
const struct snapshot_runtime_stack *
snapshot_find_runtime_stack(const struct snapshot_runtime_stack *all, size_t count, __u32 stack);

/* Checks these sections, and decodes the functions. The strings have been checked. */
int snapshot_load_runtimes(struct snapshot *snapshot);

/* Fills in the runtime stack of the reader's entry, whose user stack has been decoded. */
void snapshot_decode_runtime_stack(struct perfpin_reader *reader, __u32 stack);
