/* SPDX-License-Identifier: MIT */
/* Reading CPython's objects. */
#pragma once

#include "store/functions.h"
#include "unwind/descriptors.h"

/* From tp_name on, a type's fields have been in the same places since Python 2. */
#define TP_BASICSIZE 8
#define TP_ITEMSIZE  16
#define TP_FLAGS     144

#define TPFLAGS_HEAPTYPE	 (1 << 9)
#define TPFLAGS_BYTES_SUBCLASS	 (1 << 27)
#define TPFLAGS_UNICODE_SUBCLASS (1 << 28)
#define TPFLAGS_ANY_SUBCLASS	 0xff000000

#define CODE_UNIT 2 /* the size of an instruction */

#define STRING_IS_COMPACT (1 << 3)
#define STRING_IS_ASCII	  (1 << 4)

/* A longer name is taken for corrupt memory. */
#define MAX_STRING_LENGTH (1 << 20)

/* The field of this type in a copy whose size is a power of two and a word. */
#define field_of(type, copy, offset) (*(type *)&(copy)[bounded(offset, sizeof(copy) - 8)])

static __always_inline bool cpython_is_on(void)
{
	return runtime_is_on(RUNTIME_CPYTHON);
}

static __always_inline const struct cpython_layout *cpython_layout(const struct scratch *s)
{
	return (const void *)s->unwinder.runtime.descriptor.data;
}

static __always_inline const struct cpython_offsets *cpython_offsets(const struct scratch *s)
{
	return &cpython_layout(s)->offsets;
}

/* The word at an offset in the latest object that was copied. */
static __always_inline __u64 cpython_field(const struct scratch *s, __u64 offset)
{
	return *(const __u64 *)&s->cpython.copy[bounded(offset, CPYTHON_COPY_SIZE)];
}

/* Returns 0 if the word cannot be read. */
static __always_inline __u64 cpython_word(struct scratch *s, __u64 address)
{
	read_user(s->cpython.copy, sizeof(__u64), address);
	return cpython_field(s, 0);
}

/*
 * Types are known by their fields. A stripped program has no symbols for them, a copy relocation
 * can move one out of libpython, and their names are in pages that a forked child has not mapped.
 */
static __always_inline __u64 type_field(struct scratch *s, __u64 type, __u64 field)
{
	return cpython_word(s, type + cpython_offsets(s)->object.tp_name + field);
}

static __always_inline bool is_subclass(struct scratch *s, __u64 type, __u64 flag)
{
	return (type_field(s, type, TP_FLAGS) & TPFLAGS_ANY_SUBCLASS) == flag;
}

static __always_inline bool is_code_type(struct scratch *s, __u64 type)
{
	return type_field(s, type, TP_BASICSIZE) == cpython_offsets(s)->code.bytecode &&
	       type_field(s, type, TP_ITEMSIZE) ==
		       (cpython_layout(s)->minor >= 11 ? CODE_UNIT : 0) &&
	       !(type_field(s, type, TP_FLAGS) & (TPFLAGS_HEAPTYPE | TPFLAGS_ANY_SUBCLASS));
}

/* Finds the characters of a string. Its type is not checked. Returns false if it has none. */
static __always_inline bool string_locate(struct scratch *s, __u64 address)
{
	const struct cpython_offsets *offsets = cpython_offsets(s);
	struct cpython_string *string = &s->cpython.string;
	const __u32 state = cpython_field(s, offsets->string.state) >> offsets->string.kind_shift;
	const __u64 length = cpython_field(s, offsets->object.size);
	const __u32 kind = state & 7;

	string->type = cpython_field(s, offsets->object.type);
	string->text = address + offsets->string.compact_text;
	/* An instance of a subclass has a pointer to its characters in their place. */
	if (!(state & STRING_IS_COMPACT))
		string->text = cpython_word(s, string->text);
	else if (state & STRING_IS_ASCII)
		string->text = address + offsets->string.ascii_text;
	string->size = length * kind;
	string->encoding = PERFPIN_TEXT_LATIN1 + kind / 2;
	return length <= MAX_STRING_LENGTH && kind && !(kind & (kind - 1));
}

/* Hashes the string from the copy, where its text starts at an offset. */
__global int string_hash(struct cpython_state *python, __u32 offset, __u32 size)
{
	const __u64 *words;
	__u64 hash;

	if (!python || !cpython_is_on())
		return 0;
	words = (const void *)&python->copy[bounded(offset, CPYTHON_STRING_SIZE)];
	*(__u64 *)((char *)words + bounded(size, CPYTHON_COPY_SIZE)) = 0;
	hash = python->string.size * 8ULL + python->string.encoding;
	for (__u32 i = 0; i < CPYTHON_COPY_SIZE / 8 && i * 8 < size; i++)
		hash = hash_add(hash, words[i]);
	python->string.hash = hash;
	return 0;
}

/*
 * Fills in s->cpython.string. Its hash covers all that a record would keep: the end of a long
 * file name, and the start of anything else.
 */
__global int cpython_string_read(struct scratch *s, __u64 address, bool is_filename)
{
	const struct cpython_string *string;
	__u64 size, offset, copied = CPYTHON_STRING_SIZE;

	if (!s || !cpython_is_on())
		return false;
	string = &s->cpython.string;
	/* One read gets a short string whole, unless it lies at the end of its mapping. */
	if (read_user(s->cpython.copy, CPYTHON_STRING_SIZE, address)) {
		copied = bounded(cpython_offsets(s)->string.ascii_text, CPYTHON_STRING_SIZE);
		if (read_user(s->cpython.copy, copied, address))
			return false;
	}
	if (!string_locate(s, address))
		return false;
	size = MIN(string->size, CPYTHON_COPY_SIZE - 8);
	offset = string->text - address;
	if (offset >= copied || offset + size > copied) {
		offset = 0;
		if (read_user(s->cpython.copy, bounded(size, CPYTHON_COPY_SIZE),
			      string->text + (is_filename ? string->size - size : 0)))
			return false;
	}
	string_hash(&s->cpython, offset, size);
	return true;
}
