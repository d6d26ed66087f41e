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

#define STRING_KINDS	  (1 << 1 | 1 << 2 | 1 << 4) /* the sizes that a character can have */
#define STRING_IS_COMPACT (1 << 3)
#define STRING_IS_ASCII	  (1 << 4)

/* A longer name is taken for corrupt memory. */
#define MAX_STRING_LENGTH (1 << 20)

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

/* The word at an offset in a copy of an object. cpython_describe() refuses offsets over a byte. */
static __always_inline __u64 field_at(const void *object, __u8 offset)
{
	return *(const __u64 *)(object + offset);
}

/* The word at an offset in the latest object that was copied. */
static __always_inline __u64 cpython_field(const struct scratch *s, __u8 offset)
{
	return field_at(s->cpython.copy, offset);
}

/* Returns 0 if the word cannot be read. */
static __always_inline __u64 cpython_word(struct scratch *s, __u64 address)
{
	read_user(s->cpython.copy, sizeof(__u64), address);
	return cpython_field(s, 0);
}

static __always_inline bool is_near(const struct cpython_window *window, __u64 address)
{
	return address - window->start + CPYTHON_WINDOW_SIZE / 2 <
	       window->size + CPYTHON_WINDOW_SIZE;
}

/*
 * Makes the window show an object. Reads are most of a sample's cost, and a module's objects are
 * often neighbours. So this copies a whole window for an object that is near the last.
 */
static __always_inline bool window_show(struct cpython_window *window, __u64 address, __u64 size)
{
	const __u64 in_window = address % CPYTHON_WINDOW_SIZE;
	__u64 start = address;

	if (address - window->start >= window->size ||
	    address - window->start + size > window->size) {
		if (window->size && is_near(window, address) &&
		    in_window + size <= CPYTHON_WINDOW_SIZE) {
			start -= in_window;
			size = CPYTHON_WINDOW_SIZE;
		}
		window->size = 0;
		if (read_user(window->copy, bounded(size - 1, CPYTHON_WINDOW_SIZE) + 1, start))
			return false;
		window->start = start;
		window->size = size;
	}
	window->object = address - window->start;
	return true;
}

static __always_inline const void *window_object(const struct cpython_window *window)
{
	return (const void *)window->copy + bounded(window->object, CPYTHON_WINDOW_SIZE);
}

/* The word at an offset in the latest code object. */
static __always_inline __u64 code_field(const struct scratch *s, __u8 offset)
{
	return field_at(window_object(&s->cpython.codes), offset);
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
	const void *object = window_object(&s->cpython.strings);
	const __u32 state = field_at(object, offsets->string.state) >> offsets->string.kind_shift;
	const __u64 length = field_at(object, offsets->object.size);
	const __u32 kind = state & 7;

	string->type = field_at(object, offsets->object.type);
	string->text = address + offsets->string.compact_text;
	/* An instance of a subclass has a pointer to its characters in their place. */
	if (!(state & STRING_IS_COMPACT))
		string->text = cpython_word(s, string->text);
	else if (state & STRING_IS_ASCII)
		string->text = address + offsets->string.ascii_text;
	string->size = length * kind;
	string->encoding = PERFPIN_TEXT_LATIN1 + kind / 2;
	return length <= MAX_STRING_LENGTH && STRING_KINDS >> kind & 1;
}

/* Hashes size bytes of the string's text. most is a constant. */
static __always_inline void string_hash(struct cpython_string *string, const __u64 *words,
					__u32 size, __u32 most)
{
	__u64 hash = string->size * 8ULL + string->encoding;

	/* Otherwise clang drops the constant bound, which Linux 6.1 needs. */
	barrier_var(size);
	for (__u32 i = 0; i < most / 8 && i < size / 8; i++)
		hash = hash_add(hash, words[i]);
	if (size % 8)
		hash = hash_add(hash, words[bounded(size / 8, most / 8)] << (64 - size % 8 * 8));
	string->hash = hash;
}

/* This covers all that a record would keep: the end of a file name, and the start of any other. */
__global int long_string_hash(struct cpython_state *python, bool is_filename)
{
	__u64 size;

	if (!python || !cpython_is_on())
		return false;
	size = MIN(python->string.size, CPYTHON_COPY_SIZE - 8);
	if (read_user(python->copy, bounded(size, CPYTHON_COPY_SIZE),
		      python->string.text + (is_filename ? python->string.size - size : 0)))
		return false;
	string_hash(&python->string, python->copy, size, CPYTHON_COPY_SIZE);
	return true;
}

/* Fills in s->cpython.string. This can run for each frame, and so is inlined. */
static __always_inline bool string_read(struct scratch *s, __u64 address, bool is_filename)
{
	struct cpython_window *window = &s->cpython.strings;
	struct cpython_string *string = &s->cpython.string;
	__u64 offset, size;

	/* One read gets a short string whole. The next window need not be mapped. */
	size = MIN(CPYTHON_WINDOW_SIZE - address % CPYTHON_WINDOW_SIZE, CPYTHON_STRING_SIZE);
	if (size < cpython_offsets(s)->string.ascii_text)
		size = cpython_offsets(s)->string.ascii_text;
	if (!window_show(window, address, size) || !string_locate(s, address))
		return false;
	offset = string->text - address;
	if (offset >= size || offset + string->size > size)
		return long_string_hash(&s->cpython, is_filename);
	string_hash(string, window_object(window) + bounded(offset, CPYTHON_STRING_SIZE),
		    string->size, CPYTHON_STRING_SIZE);
	return true;
}

__global int cpython_string_read(struct scratch *s, __u64 address, bool is_filename)
{
	return s && cpython_is_on() && string_read(s, address, is_filename);
}
