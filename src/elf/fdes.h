/* SPDX-License-Identifier: MIT */
/*
 * The FDEs of .eh_frame, and where their rows begin. libdw runs an FDE from its start for each row,
 * which takes most of a table's time. But functions share their prologues, and equal instructions
 * lead to an equal rule, so it need be asked only once for each sequence of them.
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

/* Where a sequence of instructions, less its advances, leads. */
struct fde_state {
	struct rule rule;
	bool has_rule;
	const struct fde_state *before_offset; /* if a DW_CFA_def_cfa_offset has led here */
};

struct fde_states {
	struct dict by_instruction; /* a state and an instruction, or a CIE -> struct fde_state */
};

/* Zeroed but for rest, it is at the FDE's start. */
struct fde_walk {
	struct fde rest;
	struct fde_state *state;
	struct fde_state *remembered[MAX_REMEMBERED];
	size_t depth;
};

/* Returns how many, in order of address. libdw finds the one for an address, but lists none. */
size_t fdes_list(struct rows *rows, struct fde **fdes);

/* Moves walk->rest.start past a row, and returns that row's state. NULL leaves the rest to libdw. */
struct fde_state *fde_next_row(struct fde_walk *walk, struct fde_states *states);
