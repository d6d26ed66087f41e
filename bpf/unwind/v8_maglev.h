/* SPDX-License-Identifier: MIT */
/*
 * Maglev, V8's middle tier, writes no source positions. But a call in its code has a safepoint with
 * the number of a deoptimisation exit, and the relocation information gives each exit's inlined
 * call. So its callers get their inlined functions, though an interrupted frame does not.
 */
#pragma once

#include "unwind/v8_heap.h"

#define V8_STREAM_RELOCATIONS 16

/* The table of safepoints follows the instructions. */
#define V8_SAFEPOINT_COUNT   4
#define V8_SAFEPOINT_SIZES   8
#define V8_SAFEPOINT_ENTRIES 16
#define V8_MAX_SAFEPOINTS    8192

/*
 * Relocations are written backwards, and the exits' come last. Each exit has four, whose modes are
 * consecutive: its offset in the script, its inlined call, its reason and its number.
 */
#define V8_EXIT_SIZE	    21
#define V8_EXIT_NUMBER	    0
#define V8_EXIT_NUMBER_MODE 5
#define V8_EXIT_CALL	    9
#define V8_EXIT_CALL_MODE   14
#define V8_MODE_STEP	    4

/* Reads a number of up to four bytes, at any alignment. */
static __always_inline __u32 v8_load_bytes(struct scratch *s, __u64 address, __u32 size)
{
	const __u64 low = v8_load(s, address), high = v8_load(s, (address + 3) & ~7ULL);

	return (low | high << 8 << (7 - address % 8) * 8) & ((1ULL << size * 8) - 1);
}

static long v8_try_safepoint(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct v8_safepoints *table = &s->v8.safepoints;

	table->entry += table->entry_size;
	table->offset = v8_load_bytes(s, table->entry, table->offset_size);
	return table->offset >= table->wanted;
}

/* Returns 1 + the exit of the call that returns to this offset in the state's code, or 0. */
static __always_inline __u32 v8_exit_of_call(struct scratch *s, __u32 offset)
{
	const __u32 size = v8_field(s, s->v8.code.object, v8_layout(s)->code_size);
	const __u64 start = s->v8.code.start + size;
	const __u64 count = v8_load(s, start + V8_SAFEPOINT_COUNT);
	/* Whether there are exits, and then three bits each for the sizes of these fields. */
	const __u32 sizes = v8_load(s, start + V8_SAFEPOINT_SIZES);
	const __u32 registers = sizes >> 1 & 7, pc = sizes >> 4 & 7, exit = sizes >> 7 & 7;
	/* An entry is a pc, an exit and its pc, a count of spill slots, and the registers. */
	const __u32 entry_size = pc + exit + pc + 1 + registers;
	struct v8_safepoints *table = &s->v8.safepoints;
	struct scratch *context = s;

	if (!(sizes & 1))
		return 0;
	*table = (struct v8_safepoints){ .entry = start + V8_SAFEPOINT_ENTRIES - entry_size,
					 .entry_size = entry_size,
					 .offset_size = pc,
					 .wanted = offset };
	/* The kernel inlines bpf_loop(), and then looks at all 64 bits of the count. */
	bpf_loop(bounded(count, V8_MAX_SAFEPOINTS), v8_try_safepoint, &context, 0);
	return table->offset == offset ? v8_load_bytes(s, table->entry + pc, exit) : 0;
}

static __always_inline __u32 v8_exit_field(struct scratch *s, __u64 address)
{
	return __builtin_bswap32(v8_load_bytes(s, address, 4));
}

/* Returns the number from 1 of the inlined call that an instruction ending here is in, or 0. */
__global __u32 v8_maglev_call_before(struct scratch *s, __u32 offset)
{
	__u64 stream, first, at;
	__u8 number_mode, call_mode;
	__u32 exit;

	if (!runtime_is_on(RUNTIME_V8) || !s || !(exit = v8_exit_of_call(s, offset)))
		return 0;
	exit--;
	stream = s->v8.code.start - v8_layout(s)->stream_instructions;
	first = v8_load(s, stream + V8_STREAM_RELOCATIONS) - V8_OBJECT_TAG + V8_ARRAY_ELEMENTS;
	at = first + (__u64)(v8_exit_field(s, first + V8_EXIT_NUMBER) - exit) * V8_EXIT_SIZE;
	number_mode = v8_load(s, at + V8_EXIT_NUMBER_MODE);
	call_mode = v8_load(s, at + V8_EXIT_CALL_MODE);
	if (v8_exit_field(s, at + V8_EXIT_NUMBER) != exit ||
	    call_mode + 2 * V8_MODE_STEP != number_mode)
		return 0;
	return (__u16)(v8_exit_field(s, at + V8_EXIT_CALL) + 1);
}
