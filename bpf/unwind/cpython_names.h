/* SPDX-License-Identifier: MIT */
/* Turns a code object and an instruction in it into a function and a line. */
#pragma once

#include "unwind/cpython_lines.h"

/* No instruction has this position in the cache. Its entry is the function without a line. */
#define WHOLE_FUNCTION (1ULL << 63)

enum cpython_code {
	CODE_IS_CORRUPT,
	CODE_IS_SHOWN,
	CODE_IS_HIDDEN,
};

/* Before 3.12 new code often gets the addresses of freed code and of all its strings. */
static __always_inline bool check_strings(struct scratch *s, const void *object)
{
	const struct cpython_offsets *offsets = cpython_offsets(s);
	const __u64 filename = field_at(object, offsets->code.filename);
	struct cpython_state *python = &s->cpython;

	if (filename != python->filename) {
		if (!cpython_string_read(s, filename, true))
			return false;
		python->filename = filename;
		python->filename_hash = python->string.hash;
	}
	if (!string_read(s, field_at(object, offsets->code.name), false))
		return false;
	python->check = hash_add(python->check + python->filename_hash, python->string.hash);
	return true;
}

/* Copies a code object and makes the check for its keys in the cache. Returns an enum cpython_code.
 */
static __always_inline int cpython_code_read(struct scratch *s, __u64 code)
{
	const struct cpython_offsets *offsets = cpython_offsets(s);
	struct cpython_state *python = &s->cpython;
	const void *object;
	__u64 check;

	python->code = 0;
	if (!window_show(&python->codes, code, cpython_layout(s)->code_size))
		return CODE_IS_CORRUPT;
	object = window_object(&python->codes);
	/* 3.13 calls __init__() through a frame that it leaves out of its own tracebacks. */
	if (cpython_layout(s)->minor >= 13 && !(__u32)field_at(object, offsets->code.firstlineno) &&
	    field_at(object, offsets->code.name) == field_at(object, offsets->code.filename))
		return CODE_IS_HIDDEN;
	/* Up to 3.11 a frame is still current while its code is freed, which frees the names first.
	 */
	if (cpython_layout(s)->minor <= 11 && !field_at(object, 0))
		return CODE_IS_HIDDEN;

	check = field_at(object, offsets->object.type) * HASH_MULTIPLIER;
	check = (check + field_at(object, offsets->code.name)) * HASH_MULTIPLIER;
	check = (check + field_at(object, offsets->code.filename)) * HASH_MULTIPLIER;
	check = (check + field_at(object, offsets->code.linetable)) * HASH_MULTIPLIER;
	check = (check + (__u32)field_at(object, offsets->code.firstlineno)) * HASH_MULTIPLIER;
	python->check = check;
	if (offsets->code.version)
		python->check += (__u32)field_at(object, offsets->code.version);
	else if (!check_strings(s, object))
		return CODE_IS_CORRUPT;
	python->code = code;
	return CODE_IS_SHOWN;
}

/* Builds a name from one of the code object's strings. */
static __always_inline bool name_from_string(struct scratch *s, __u16 type, __u64 offset)
{
	const struct cpython_string *string = &s->cpython.string;

	name_begin(s, type);
	return cpython_string_read(s, code_field(s, offset), type == PERFPIN_RECORD_SOURCE) &&
	       is_subclass(s, string->type, TPFLAGS_UNICODE_SUBCLASS) &&
	       name_append(s, string->text, string->size, string->encoding);
}

/* Sets s->runtime.function from the copied code object. Returns false if that is not one. */
__global int cpython_function_load(struct scratch *s)
{
	const struct cpython_offsets *offsets;
	__u64 key;

	if (!s || !cpython_is_on())
		return false;
	offsets = cpython_offsets(s);
	key = function_key(s, s->cpython.code, WHOLE_FUNCTION, s->cpython.check);
	if (function_find(s, key))
		return true;
	if (!is_code_type(s, code_field(s, offsets->object.type)))
		return false;
	if (!name_from_string(s, PERFPIN_RECORD_SOURCE, offsets->code.filename))
		return true;
	source_intern(s);
	if (!s->runtime.source.ref ||
	    !name_from_string(s, PERFPIN_RECORD_FUNCTION, offsets->code.name))
		return true;
	function_intern(s, code_field(s, offsets->code.firstlineno));
	function_remember(s, key);
	return true;
}

/* Sets s->runtime.function for the latest frame. Returns an enum cpython_code. */
static __always_inline int cpython_function(struct scratch *s, __u64 code)
{
	struct cpython_state *python = &s->cpython;
	__u64 key;

	if (!code)
		return CODE_IS_CORRUPT;
	if (code != python->code) {
		const int result = cpython_code_read(s, code);

		if (result != CODE_IS_SHOWN)
			return result;
	}
	key = function_key(s, code, python->instruction, python->check);
	if (likely(function_find(s, key)))
		return CODE_IS_SHOWN;
	if (!cpython_function_load(s))
		return CODE_IS_CORRUPT;
	if (cpython_line(s))
		function_remember(s, key);
	return CODE_IS_SHOWN;
}
