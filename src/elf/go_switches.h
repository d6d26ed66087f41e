/* SPDX-License-Identifier: MIT */
/*
 * The functions of Go's runtime that leave a goroutine's stack for the thread's system stack. The
 * offsets that they use differ between versions, so they are read from their machine code.
 */
#pragma once

#include "elf/gopclntab.h"
#include "elf/rows.h"

struct go_switch {
	enum {
		GO_SYSTEMSTACK,
		GO_ASMCGOCALL,
		GO_MORESTACK,
		GO_MCALL,
	} kind;

	/* Addresses: the code from start to end is after the switch, and has the call that it is
	 * for. */
	__u64 start, call, call_end, end;

	__s32 sched_bp_offset; /* from morestack: of g.sched.bp */
	__s32 curg_offset;     /* from systemstack: of m.curg */
	__s32 slots[2];	       /* from asmcgocall: where it saves g and the depth of its stack */
};

/* Returns false for any other function. */
bool go_switch_find(const struct elf_file *file, const struct go_function *function,
		    struct go_switch *ret);

/* Adds the rows after the switch. pushed is the size of the function's frame before it. */
void go_switch_add_rows(struct rows *rows, const struct go_switch *change, __s64 pushed,
			__s32 curg_offset);
