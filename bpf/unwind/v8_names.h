/* SPDX-License-Identifier: MIT */
/* Names a JavaScript function and its script. */
#pragma once

#include "store/functions.h"
#include "unwind/v8_heap.h"

/* A string's type is made of these bits, in every release. */
#define V8_STRING_FORM	   7
#define V8_STRING_ONE_BYTE 8
#define V8_STRING_UNCACHED 16 /* an external string that lacks the address of its characters */
#define V8_STRING_TYPES	   128

enum v8_string_form {
	V8_SEQUENTIAL,
	V8_CONCATENATED,
	V8_EXTERNAL,
	V8_SLICED,
	V8_THIN = 5, /* it stands for an equal string */
};

#define V8_STRING_LENGTH 12
#define V8_STRING_FIRST	 16 /* the characters, the first part, or the string that it refers to */
#define V8_STRING_SECOND 24 /* the second part, a slice's start, or the external characters */

/* The most strings that one name can be made of. */
#define V8_STRING_STEPS 32

/* A ScopeInfo's flags say which of its fields it has. */
#define V8_SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define V8_SCOPE_HAS_NAME	    (3 << 12)
#define V8_SCOPE_HAS_INFERRED_NAME  (1 << 14)
#define V8_SCOPE_LISTED_LOCALS	    75 /* from this many on, a hash table has their names */

#define V8_DEBUG_INFO_SCRIPT 24

enum v8_naming {
	V8_NAMED,
	V8_UNNAMED,
	V8_NOT_JAVASCRIPT, /* a builtin, an API callback, or no function at all */
};

static __always_inline bool v8_push_string(struct scratch *s, __u64 string)
{
	s->v8.strings[bounded(s->v8.string_count, V8_STRING_DEPTH)] = string;
	return s->v8.string_count++ < V8_STRING_DEPTH;
}

/* Takes the next part of a string: appends it to the name, or queues its own parts. */
__global int v8_append_part(struct scratch *s)
{
	__u64 string, length, start = 0, characters;
	__u32 type, shift;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return false;
	string = s->v8.strings[bounded(--s->v8.string_count, V8_STRING_DEPTH)];
	type = v8_type_of(s, string);
	if (type >= V8_STRING_TYPES)
		return false;
	if ((type & V8_STRING_FORM) == V8_THIN)
		return v8_push_string(s, v8_field(s, string, V8_STRING_FIRST));
	if ((type & V8_STRING_FORM) == V8_CONCATENATED)
		return v8_push_string(s, v8_field(s, string, V8_STRING_SECOND)) &&
		       v8_push_string(s, v8_field(s, string, V8_STRING_FIRST));

	length = (__u32)v8_field(s, string, V8_STRING_LENGTH);
	if ((type & V8_STRING_FORM) == V8_SLICED) {
		start = v8_integer(v8_field(s, string, V8_STRING_SECOND));
		string = v8_field(s, string, V8_STRING_FIRST);
		type = v8_type_of(s, string);
	}
	if (type < V8_STRING_TYPES && (type & V8_STRING_FORM) == V8_SEQUENTIAL)
		characters = string - V8_OBJECT_TAG + V8_STRING_FIRST;
	else if (type < V8_STRING_TYPES &&
		 (type & (V8_STRING_FORM | V8_STRING_UNCACHED)) == V8_EXTERNAL)
		characters = v8_field(s, string, V8_STRING_SECOND);
	else
		return false;
	shift = !(type & V8_STRING_ONE_BYTE);
	return !length || name_append(s, characters + (start << shift), length << shift,
				      shift ? PERFPIN_TEXT_UTF16 : PERFPIN_TEXT_LATIN1);
}

/* Appends nothing if the value is not a string. Returns false if the name must be given up. */
static __always_inline bool v8_append_string(struct scratch *s, __u64 value)
{
	s->v8.string_count = 0;
	if (v8_type_of(s, value) < V8_STRING_TYPES)
		v8_push_string(s, value);
	for (__u32 i = 0; i < V8_STRING_STEPS && s->v8.string_count; i++)
		if (!v8_append_part(s))
			return false;
	return !s->v8.string_count && !s->v8.has_failed;
}

/* Returns a function's own name, or else the one that V8 has inferred, as in "exports.parse". */
__global __u64 v8_name_in_scope(struct scratch *s, __u64 scope)
{
	const struct v8_layout *layout;
	__u64 locals, offset, name = 0;
	__u32 flags;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return 0;
	layout = v8_layout(s);
	flags = v8_field(s, scope, layout->scope_flags);
	locals = v8_integer(v8_field(s, scope, layout->scope_local_count));
	offset = layout->scope_locals +
		 8 * (locals + (locals < V8_SCOPE_LISTED_LOCALS ? locals : 1));
	if (flags & V8_SCOPE_HAS_CLASS_VARIABLE)
		offset += 8;
	if (flags & V8_SCOPE_HAS_NAME) {
		name = v8_field(s, scope, offset);
		offset += 16;
	}
	if (!(flags & V8_SCOPE_HAS_INFERRED_NAME) ||
	    (v8_is_object(name) && (__u32)v8_field(s, name, V8_STRING_LENGTH)))
		return name;
	return v8_field(s, scope, offset);
}

/* Addresses are reused, so a script's key in the cache has its number too. */
static __always_inline __u64 v8_script_key(struct scratch *s, __u64 script)
{
	if (script != s->v8.script) {
		const __u64 id = v8_field(s, script, v8_layout(s)->script_id);

		s->v8.script_key = function_key(s, script, 0, v8_unique(s, id));
		s->v8.script = s->v8.has_failed ? V8_NO_SCRIPT : script;
	}
	return s->v8.script_key;
}

/* A function's key is made of its script's, and of its number within the script. */
static __always_inline __u64 v8_function_key(struct scratch *s, __u64 script, __u32 literal_id)
{
	return hash_add(v8_script_key(s, script), literal_id);
}

/* Sets the source of the next function. Code from eval() has none. */
static __always_inline bool v8_intern_script(struct scratch *s, __u64 script)
{
	const __u64 key = v8_script_key(s, script);

	if (!function_find(s, key)) {
		name_begin(s, PERFPIN_RECORD_SOURCE);
		if (!v8_append_string(s, v8_field(s, script, v8_layout(s)->script_name)))
			return false;
		source_intern(s);
		s->runtime.function = s->runtime.source;
		function_remember(s, key);
	}
	s->runtime.source = s->runtime.function;
	s->runtime.function = (struct name_ref){};
	return s->runtime.source.ref;
}

/* Sets the runtime's function, by way of no cache. Returns an enum v8_naming. */
__global int v8_read_function(struct scratch *s, __u64 shared)
{
	const struct v8_layout *layout;
	__u64 script, name;
	__u32 type;

	if (!runtime_is_on(RUNTIME_V8) || !s)
		return V8_UNNAMED;
	layout = v8_layout(s);
	if (v8_type_of(s, shared) != layout->shared_type)
		return V8_UNNAMED;
	script = v8_field(s, shared, layout->shared_script);
	type = v8_type_of(s, script);
	if (layout->debug_info_type && type == layout->debug_info_type) {
		script = v8_field(s, script, V8_DEBUG_INFO_SCRIPT);
		type = v8_type_of(s, script);
	}
	if (type != layout->script_type)
		return type == V8_NO_TYPE ? V8_UNNAMED : V8_NOT_JAVASCRIPT;
	if (!v8_intern_script(s, script))
		return V8_UNNAMED;

	name = v8_field(s, shared, layout->shared_name);
	if (v8_type_of(s, name) == layout->scope_info_type)
		name = v8_name_in_scope(s, name);
	name_begin(s, PERFPIN_RECORD_FUNCTION);
	if (!v8_append_string(s, name))
		return V8_UNNAMED;
	function_intern(s, 0);
	return V8_NAMED;
}

/* Sets the runtime's function, to zeros if it cannot be named. Returns an enum v8_naming. */
static __always_inline int v8_find_function(struct scratch *s, __u64 shared)
{
	const struct v8_layout *layout = v8_layout(s);
	const __u32 literal_id = v8_field(s, shared, layout->shared_literal_id);
	const __u64 script = v8_field(s, shared, layout->shared_script);
	const __u64 key = v8_function_key(s, script, literal_id);
	int naming;

	if (function_find(s, key))
		return V8_NAMED;
	naming = v8_read_function(s, shared);
	function_remember(s, key);
	return naming;
}

/* Sets the runtime's function to one that stands for all code of a kind that has no names. */
static __always_inline void v8_name_kind(struct scratch *s, const char *name, __u16 size)
{
	struct perfpin_text *text = (void *)&s->builder.draft.words[NAME_START / 8];

	name_begin(s, PERFPIN_RECORD_FUNCTION);
	s->builder.draft.header.size += 16;
	__builtin_memset(text, 0, 16);
	text->size = size;
	__builtin_memcpy(text + 1, name, size);
	source_clear(s);
	function_intern(s, 0);
}

/* As v8_find_function(), for what a frame has in its function's slot. */
__global int v8_find_closure(struct scratch *s, __u64 closure)
{
	const struct v8_layout *layout;
	__u32 type;
	int naming;

	if (!runtime_is_on(RUNTIME_V8) || !s || !v8_is_object(closure))
		return V8_NOT_JAVASCRIPT;
	layout = v8_layout(s);
	s->v8.has_failed = false;
	naming = v8_find_function(s, v8_field(s, closure, layout->function_shared));
	if (naming != V8_UNNAMED)
		return naming;
	/* Only a closure has a function at that offset, so its type matters only after a failure. */
	s->v8.has_failed = false;
	type = v8_type_of(s, closure);
	if (type == V8_NO_TYPE ||
	    (type >= layout->first_function_type && type <= layout->last_function_type))
		return V8_UNNAMED;
	return V8_NOT_JAVASCRIPT;
}
