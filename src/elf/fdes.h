/* SPDX-License-Identifier: MIT */
/*
 * Lists the FDEs (the CFI of one function each) and finds where their rows begin. libdw runs an FDE
 * from its start for each row, which would take most of the time to build a table. Functions share
 * their prologues, and equal instructions give an equal rule, so we ask libdw only once for each
 * distinct sequence of instructions.
 */
#pragma once

#include "elf/rows.h"

#define MAX_REMEMBERED 8

struct fde {
	__u64 start; /* addresses */
	__u64 end;
	const __u8 *instruction;
	const __u8 *instructions_end;
	__u64 cie;
	__u64 code_alignment;
};

/* The result of a sequence of CFI instructions, ignoring those that advance the address. */
struct fde_state {
	struct rule rule;
	bool has_rule;
	const struct fde_state *before_offset; /* if a DW_CFA_def_cfa_offset has led here */
};

struct fde_states {
	struct dict by_instruction; /* a state and an instruction, or a CIE -> struct fde_state */
};

/* An iterator over an FDE's rows. To begin, set rest to the FDE and zero the other fields. */
struct fde_walk {
	struct fde rest;
	struct fde_state *state;
	struct fde_state *remembered[MAX_REMEMBERED];
	size_t depth;
};

/*
 * Both list the FDEs by address and return their number. libdw can look one up, but not list them.
 * The first reads .eh_frame, and the second the given contents of .debug_frame.
 */
size_t fdes_list(struct rows *rows, struct fde **fdes);
size_t fdes_list_debug_frame(struct rows *rows, Elf_Data *data, struct fde **fdes);

/*
 * Moves walk->rest.start past one row and returns that row's state. Returns NULL at an instruction
 * that it does not know: the caller must then ask libdw for each remaining row.
 */
struct fde_state *fde_next_row(struct fde_walk *walk, struct fde_states *states);
