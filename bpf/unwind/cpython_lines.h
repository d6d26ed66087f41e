/* SPDX-License-Identifier: MIT */
/* Finds the line of a frame's instruction in its code object's table, which has three formats. */
#pragma once

#include "unwind/cpython_objects.h"

/* This bounds the time that a sample takes. Instructions beyond it have no line. */
#define MAX_LINE_TABLE 32768
#define LINE_CHUNK     256

/* An entry from 3.11 on begins with a byte that has this bit, its kind, and its length. */
#define ENTRY_START	0x80
#define ENTRY_ONE_LINE	10 /* this kind and the next two add 0, 1 or 2 to the line */
#define ENTRY_NO_COLUMN 13 /* this and the next are followed by a signed varint to add */
#define ENTRY_NO_LINE	15
#define VARINT_GOES_ON	0x40

#define NO_LINE_IN_3_10 (-128)

/* These two take the table's next byte, and return whether the line has been found. */

static __always_inline bool take_entry_byte(struct cpython_lines *lines, __u8 byte)
{
	const __u32 kind = byte >> 3 & 15;

	if (byte & ENTRY_START) {
		if (lines->end > lines->wanted)
			return true;
		lines->end += ((byte & 7) + 1LL) * CODE_UNIT;
		lines->has_no_line = kind == ENTRY_NO_LINE;
		lines->is_in_varint = kind - ENTRY_NO_COLUMN < 2;
		lines->varint = lines->varint_bits = 0;
		if (kind - ENTRY_ONE_LINE < 3)
			lines->line += (int)kind - ENTRY_ONE_LINE;
	} else if (lines->is_in_varint) {
		lines->varint |= (byte & (VARINT_GOES_ON - 1U)) << (lines->varint_bits & 31);
		lines->varint_bits += 6;
		lines->is_in_varint = byte & VARINT_GOES_ON;
		if (!lines->is_in_varint)
			lines->line += (int)(lines->varint / 2) * (lines->varint % 2 ? -1 : 1);
	}
	return false;
}

/* A pair adds to the offset and to the line. That is the line before it in 3.10, and after in 3.9. */
static __always_inline bool take_pair_byte(struct cpython_lines *lines, __u8 byte, __u32 index,
					   __u32 minor)
{
	if (index % 2 == 0) {
		lines->end += byte;
		return minor == 9 && lines->end > lines->wanted;
	}
	lines->has_no_line = minor == 10 && (__s8)byte == NO_LINE_IN_3_10;
	if (!lines->has_no_line)
		lines->line += (__s8)byte;
	return lines->end > lines->wanted;
}

static long take_line_byte(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	struct cpython_lines *lines = &s->cpython.lines;
	const __u32 minor = cpython_layout(s)->minor;
	__u8 byte;

	if (index % LINE_CHUNK == 0) {
		const __u64 size = MIN(lines->size - index, LINE_CHUNK);

		lines->has_failed = index >= MAX_LINE_TABLE ||
				    read_user(s->cpython.copy, bounded(size, CPYTHON_COPY_SIZE),
					      lines->table + index);
		if (lines->has_failed)
			return 1;
	}
	byte = ((const __u8 *)s->cpython.copy)[bounded(index, LINE_CHUNK)];
	if (minor >= 11 ? take_entry_byte(lines, byte) : take_pair_byte(lines, byte, index, minor))
		return 1;
	return 0;
}

/* Returns the offset in bytes of the latest frame's instruction. It is negative before the first. */
static __always_inline __s64 instruction_offset(struct scratch *s)
{
	const struct cpython_layout *layout = cpython_layout(s);
	struct cpython_state *python = &s->cpython;
	__u64 bytecode = python->code + layout->offsets.code.bytecode;

	if (layout->minor <= 10)
		return (__s64)(__s32)python->instruction * (layout->minor == 10 ? CODE_UNIT : 1);
	/* The array of a code object's copies begins with its size. */
	if (python->tlbc_index)
		bytecode = cpython_word(s, code_field(s, layout->offsets.code.tlbc) +
						   (1 + python->tlbc_index) * sizeof(__u64));
	return (__s64)(python->instruction - bytecode);
}

/* Sets the line of s->runtime.function, or leaves it 0. Returns false if a read has failed. */
__global int cpython_line(struct scratch *s)
{
	const struct cpython_offsets *offsets;
	struct cpython_lines *lines;
	__u64 table;

	if (!s || !cpython_is_on())
		return false;
	offsets = cpython_offsets(s);
	lines = &s->cpython.lines;
	table = code_field(s, offsets->code.linetable);
	*lines = (struct cpython_lines){
		.table = table + offsets->object.bytes,
		.line = (__s32)code_field(s, offsets->code.firstlineno),
	};
	lines->wanted = instruction_offset(s);
	if (lines->wanted < -CODE_UNIT)
		return false;
	lines->size = cpython_word(s, table + offsets->object.size);
	if (!is_subclass(s, cpython_word(s, table + offsets->object.type), TPFLAGS_BYTES_SUBCLASS))
		return false;
	if (lines->wanted >= 0)
		bpf_loop(MIN(lines->size, MAX_LINE_TABLE + 1), take_line_byte, &s, 0);
	if (lines->has_failed)
		return lines->size > MAX_LINE_TABLE;
	/* 3.9's table has no entry for the end of the last line. */
	if (!lines->has_no_line && (lines->end > lines->wanted || cpython_layout(s)->minor == 9) &&
	    (__u32)lines->line <= PERFPIN_RUNTIME_LINE_MASK)
		s->runtime.function.line = lines->line;
	return true;
}
