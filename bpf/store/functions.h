/* SPDX-License-Identifier: MIT */
/*
 * The records that name a runtime's functions, and each CPU's cache of them. For each frame:
 *
 *	key = function_key(s, address of the function's object, position in it, check);
 *	if (!function_find(s, key)) {
 *		name_begin(s, PERFPIN_RECORD_SOURCE); name_append(s, ...); source_intern(s);
 *		name_begin(s, PERFPIN_RECORD_FUNCTION); name_append(s, ...); function_intern(s,
 *...); s->runtime.function.line = ...; function_remember(s, key);
 *	}
 *	runtime_push(s, place, flags);
 *
 * Names are built in the builder's draft, which mapping_select() and runtime_of_jit() overwrite.
 */
#pragma once

#include "core/task.h"
#include "store/ring.h"

#define NAME_START offsetof(struct perfpin_name_record, pieces)

/* A class or a function with a longer name is cut, so that another piece still fits. */
#define MAX_NAME_PIECE 492

/*
 * Runtimes free their objects and reuse the addresses. So check must be made of values that were
 * read during this sample, and that differ whenever the name does.
 */
static __always_inline __u64 function_key(const struct scratch *s, __u64 object, __u64 position,
					  __u64 check)
{
	return hash_add(hash_add(hash_add(s->runtime.process, object), position), check);
}

static __always_inline struct cached_function *function_set(const struct scratch *s, __u64 key)
{
	struct rule_cache *cached = array_at(&rule_caches, s->sample.bank);

	return cached ? cached->functions[bounded(key >> 32, FUNCTION_SETS)] : NULL;
}

/* Sets s->runtime.function, to zeros if the key is not cached. Returns whether it is. */
static __always_inline bool function_find(struct scratch *s, __u64 key)
{
	const struct cached_function *way = function_set(s, key);

	s->runtime.function = (struct name_ref){};
	if (!way)
		return false;
	if (way->key != key)
		way++;
	if (way->key != key || way->oldest < s->sample.horizon)
		return false;
	s->runtime.function =
		(struct name_ref){ .oldest = way->oldest, .ref = way->ref, .line = way->line };
	return true;
}

/* Caches s->runtime.function, if it is set. */
static __always_inline void function_remember(struct scratch *s, __u64 key)
{
	struct cached_function *ways = function_set(s, key);
	const struct name_ref *function = &s->runtime.function;

	if (!ways || !function->ref)
		return;
	if (ways[0].key != key)
		ways[1] = ways[0];
	ways[0] = (struct cached_function){
		.key = key, .oldest = function->oldest, .ref = function->ref, .line = function->line
	};
}

/* type is PERFPIN_RECORD_SOURCE or PERFPIN_RECORD_FUNCTION. */
static __always_inline void name_begin(struct scratch *s, __u16 type)
{
	s->builder.draft.words[0] = record_header(type, NAME_START, 0);
	s->builder.draft.words[1] = 0;
}

/*
 * Adds size bytes of the process's memory to the name. Check the type of their object first, so
 * that nothing else from the heap is ever copied. Returns false if they cannot be read, and the name
 * must then be given up. A file's name keeps its end if it is too long, and a function's its start.
 */
__global int name_append(struct scratch *s, __u64 address, __u32 size, __u32 encoding)
{
	struct perfpin_text text = { .encoding = encoding };
	union draft *draft;
	__u64 start, room;

	if (!s || !settings.runtimes)
		return false;
	draft = &s->builder.draft;
	start = draft->header.size;
	if (start >= PERFPIN_RECORD_SIZE)
		return true;
	room = PERFPIN_RECORD_SIZE - start - sizeof(text);
	if (draft->header.type == PERFPIN_RECORD_FUNCTION)
		room = MIN(room, MAX_NAME_PIECE);
	if (size > room && draft->header.type == PERFPIN_RECORD_SOURCE) {
		text.cut = PERFPIN_CUT_START;
		address += size - room;
	} else if (size > room) {
		text.cut = PERFPIN_CUT_END;
	}
	text.size = MIN(size, room);

	draft->header.size = (start + sizeof(text) + text.size + 7) & ~7;
	draft->words[bounded(draft->header.size / 8 - 1, RECORD_WORDS)] = 0;
	start = bounded(start / 8, RECORD_WORDS);
	*(struct perfpin_text *)&draft->words[start] = text;
	return !read_user((struct perfpin_text *)&draft->words[start] + 1,
			  bounded(text.size, PERFPIN_RECORD_SIZE), address);
}

/*
 * Finds or appends the builder's draft, all of which is its key. Leaves its position in
 * file_position, or 0 if this sample has written so much that it could overwrite its own records.
 */
__global int intern_draft(struct scratch *s)
{
	const struct writer *writer;

	if (!s || !(settings.runtimes | settings.app_labels) ||
	    !(writer = array_at(&writers, s->sample.bank)))
		return 0;
	s->builder.file_position = 0;
	if (s->builder.draft.header.type == PERFPIN_RECORD_FUNCTION &&
	    writer->profile_head - s->sample.horizon > profile_size() / 2)
		return 0;
	s->builder.file_position = ring_intern(&s->sample, writer, &s->builder.draft,
					       s->builder.draft.header.size / 8);
	return 0;
}

/* Makes the name that was built the source of the next function. */
static __always_inline void source_intern(struct scratch *s)
{
	intern_draft(s);
	s->runtime.source.oldest = s->builder.file_position;
	s->runtime.source.ref = ring_ref(s->builder.file_position);
}

/* Says that the next function has no source file. */
static __always_inline void source_clear(struct scratch *s)
{
	s->runtime.source = (struct name_ref){};
}

/* Sets s->runtime.function to the name that was built, with no line. */
static __always_inline void function_intern(struct scratch *s, __u32 first_line)
{
	const struct name_ref *source = &s->runtime.source;

	s->builder.draft.header.value = source->ref;
	s->builder.draft.words[1] = first_line;
	intern_draft(s);
	s->runtime.function = (struct name_ref){ .oldest = s->builder.file_position,
						 .ref = ring_ref(s->builder.file_position) };
	if (source->ref)
		s->runtime.function.oldest = MIN(source->oldest, s->builder.file_position);
}
