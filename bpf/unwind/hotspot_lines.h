/* SPDX-License-Identifier: MIT */
/* HotSpot's compressed streams, and the table of lines that follows a method's bytecodes. */
#pragma once

#include "unwind/hotspot_code.h"

#define HAS_LINE_TABLE 1 /* in ConstMethod's flags */
#define LONG_ENTRY     0xff
#define NO_BYTECODE    (~0ULL)

/* Code that is further down in a longer method has no line. */
#define MAX_LINE_ENTRIES 512

/* Copies enough of a stream for three numbers. Returns whether it could be read. */
static __always_inline bool stream_load(struct scratch *s, __u64 address)
{
	s->hotspot.stream_at = 0;
	return !read_user(s->hotspot.stream, sizeof(s->hotspot.stream), address);
}

/* Decodes the next number, in the UNSIGNED5 of Pack200. Since Java 20 it has no zero bytes. */
__global __u32 stream_number(struct scratch *s)
{
	const __u32 first_high_byte = 192;
	__u32 sum = 0;

	for (__u32 i = 0; s && i < 5; i++) {
		struct hotspot *h = &s->hotspot;
		const __u32 byte = h->stream[bounded(h->stream_at++, sizeof(h->stream))];

		sum += (byte - (jvm_layout(s)->version >= 21)) << 6 * i;
		if (byte < first_high_byte)
			break;
	}
	return sum;
}

static __always_inline __s32 stream_signed_number(struct scratch *s)
{
	const __u32 number = stream_number(s);

	return (__s32)(number >> 1 ^ -(number & 1));
}

enum line_step {
	LINE_GOES_ON,
	LINE_FOUND,
	LINE_UNREADABLE,
};

/*
 * An entry adds to the bytecode's index and to the line, and a zero ends the table. Compilers write
 * it in the order of the bytecodes. Returns an enum line_step.
 */
__global int line_table_next(struct scratch *s)
{
	struct line_search *search;
	__s32 bytecodes, lines;
	__u8 first;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return LINE_UNREADABLE;
	search = &s->hotspot.lines;
	if (!stream_load(s, search->next))
		return LINE_UNREADABLE;
	first = s->hotspot.stream[0];
	s->hotspot.stream_at = 1;
	bytecodes = first == LONG_ENTRY ? stream_signed_number(s) : first >> 3;
	lines = first == LONG_ENTRY ? stream_signed_number(s) : first & 7;
	search->next += s->hotspot.stream_at;
	search->bytecodes_left -= bytecodes;
	if (!first || search->bytecodes_left < 0)
		return LINE_FOUND;
	search->line += lines;
	return LINE_GOES_ON;
}

/*
 * Gives s->runtime.function the line of a bytecode, which is either its index or its address.
 * Returns false if something cannot be read.
 */
__global int method_find_line(struct scratch *s, __u64 method, __u64 bytecode)
{
	const struct hotspot_layout *layout;
	struct line_search *search;
	__u64 constant, code, size;
	int step = LINE_GOES_ON;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || bytecode == NO_BYTECODE)
		return true;
	layout = jvm_layout(s);
	search = &s->hotspot.lines;
	constant = jvm_read(s, method + layout->method_const, 8);
	code = constant + layout->const_sizeof;
	size = jvm_read(s, constant + layout->const_code_size, 2);
	if (bytecode >= code)
		bytecode -= code;
	if (bytecode >= size || !(jvm_read(s, constant + layout->const_flags, 1) & HAS_LINE_TABLE))
		return jvm_read(s, constant + layout->const_pool, 8) != 0;

	*search = (struct line_search){ .next = code + size, .bytecodes_left = (__s32)bytecode };
	for (__u32 i = 0; i < MAX_LINE_ENTRIES && step == LINE_GOES_ON; i++)
		step = line_table_next(s);
	if (step == LINE_FOUND)
		s->runtime.function.line = search->line & PERFPIN_RUNTIME_LINE_MASK;
	return step != LINE_UNREADABLE;
}
