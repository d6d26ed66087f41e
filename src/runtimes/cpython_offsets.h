/* SPDX-License-Identifier: MIT */
/*
 * The offsets of the versions that do not publish theirs, on both architectures.
 * tests/workloads/cpython_offsets.c holds them to each version's own headers.
 */
#pragma once

#include "bpf/shared/cpython.h"

#define CPYTHON_FIRST_MINOR 9

#define CPYTHON_OBJECT_OFFSETS                                    \
	{                                                         \
		.type = 8, .size = 16, .tp_name = 24, .bytes = 32 \
	}

static const struct cpython_offsets cpython_old_offsets[] = {
	{
		/* 3.9 */
		.runtime = { .interpreters_head = 32 },
		.interpreter = { .next = 0, .threads_head = 8 },
		.thread = { .next = 8, .interp = 16, .thread_id = 176, .frame = 24 },
		.frame = { .previous = 24, .code = 32, .instruction = 104, .state = 116 },
		.code = { .filename = 104,
			  .name = 112,
			  .linetable = 120,
			  .firstlineno = 40,
			  .bytecode = 176 },
		.object = CPYTHON_OBJECT_OFFSETS,
		.string = { .state = 32, .kind_shift = 2, .ascii_text = 48, .compact_text = 72 },
	},
	{
		/* 3.10 */
		.runtime = { .interpreters_head = 32 },
		.interpreter = { .next = 0, .threads_head = 8 },
		.thread = { .next = 8, .interp = 16, .thread_id = 176, .frame = 24 },
		.frame = { .previous = 24, .code = 32, .instruction = 96, .state = 80 },
		.code = { .filename = 104,
			  .name = 112,
			  .linetable = 120,
			  .firstlineno = 40,
			  .bytecode = 176 },
		.object = CPYTHON_OBJECT_OFFSETS,
		.string = { .state = 32, .kind_shift = 2, .ascii_text = 48, .compact_text = 72 },
	},
	{
		/* 3.11 */
		.runtime = { .interpreters_head = 40 },
		.interpreter = { .next = 0, .threads_head = 16 },
		.thread = { .next = 8, .interp = 16, .thread_id = 152, .frame = 56 },
		.cframe = { .current_frame = 8, .previous = 16 },
		.frame = { .previous = 48, .code = 32, .instruction = 56 },
		.code = { .filename = 112,
			  .name = 128,
			  .linetable = 136,
			  .firstlineno = 72,
			  .bytecode = 184 },
		.object = CPYTHON_OBJECT_OFFSETS,
		.string = { .state = 32, .kind_shift = 2, .ascii_text = 48, .compact_text = 72 },
	},
	{
		/* 3.12 */
		.runtime = { .interpreters_head = 40 },
		.interpreter = { .next = 0, .threads_head = 72 },
		.thread = { .next = 8, .interp = 16, .thread_id = 136, .frame = 56 },
		.cframe = { .current_frame = 0, .previous = 8 },
		.frame = { .previous = 8, .code = 0, .instruction = 56, .owner = 70 },
		.code = { .filename = 112,
			  .name = 128,
			  .linetable = 136,
			  .firstlineno = 68,
			  .version = 92,
			  .bytecode = 192 },
		.object = CPYTHON_OBJECT_OFFSETS,
		.string = { .state = 32, .kind_shift = 2, .ascii_text = 40, .compact_text = 56 },
	},
};
