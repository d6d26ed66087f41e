/* SPDX-License-Identifier: MIT */
/*
 * Finds the methods that are inlined at a pc of an nmethod. Its debug information has a PcDesc for
 * some pcs. That leads to a chain of scopes, one for each method, from the innermost outwards.
 */
#pragma once

#include "unwind/hotspot_lines.h"
#include "unwind/hotspot_names.h"

#define PC_DESC_REEXECUTE 1 /* in C2's code, it is a safepoint poll or a trap */
#define PC_DESC_BITS	  20

/* Set in the line of a cached function that is inlined in another. */
#define IS_INLINED (1U << 31)

/* The offsets of the debug information are from this address. */
static __always_inline __u64 debug_base(const struct scratch *s)
{
	return has_compact_blobs(s) ? BLOB(s, __u64, nmethod_immutable_data) :
				      s->hotspot.blob.address;
}

static __always_inline __u64 scopes_address(const struct scratch *s)
{
	return has_compact_blobs(s) ? debug_base(s) + BLOB(s, __u32, nmethod_scopes) :
				      BLOB(s, __u64, nmethod_scopes);
}

/* Methods are numbered from 1. Returns 0 if this one's address cannot be read. */
static __always_inline __u64 method_by_number(struct scratch *s, __u32 number)
{
	const __u64 base =
		has_compact_blobs(s) ? BLOB(s, __u64, blob_mutable_data) : s->hotspot.blob.address;

	return jvm_read(s, base + BLOB(s, __u32, nmethod_metadata) + 8ULL * number - 8, 8);
}

/*
 * Reads the first PcDesc that is after the walk's pc, and the one before it. The array is sorted,
 * and begins and ends with one that is outside of the code. Returns false if it cannot be read.
 */
__global int pc_descs_search(struct scratch *s, __u64 first, __u32 count)
{
	struct hotspot *h;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	h = &s->hotspot;
	h->position = 1;
	h->limit = count - 1;
	for (__u32 i = 0; i < PC_DESC_BITS && h->position < h->limit; i++) {
		const __u64 middle = (h->position + h->limit) / 2;

		if (read_user(h->descs, sizeof(*h->descs), first + middle * sizeof(*h->descs)))
			return false;
		if (h->blob.code + h->descs[0].pc_offset <= s->unwinder.walk.pc)
			h->position = middle + 1;
		else
			h->limit = middle;
	}
	return h->position == h->limit && !read_user(h->descs, sizeof(h->descs),
						     first + (h->position - 1) * sizeof(*h->descs));
}

/* Adds the chain's next scope. Returns false if it cannot be read. */
__global int scope_read(struct scratch *s, struct scope_chain *chain)
{
	struct scope *scope;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || !chain)
		return false;
	if (!stream_load(s, scopes_address(s) + chain->next))
		return false;
	scope = &chain->scopes[bounded(chain->count++, MAX_INLINE_DEPTH)];
	chain->next = stream_number(s);
	scope->method = stream_number(s);
	scope->bytecode = stream_number(s);
	return true;
}

/* Returns false if the chain cannot be read, or is too long. */
static __always_inline bool chain_read(struct scratch *s, struct scope_chain *chain, __u32 first)
{
	chain->count = 0;
	chain->next = first;
	for (__u32 i = 0; i < MAX_INLINE_DEPTH && chain->next && scope_read(s, chain); i++)
		;
	return !chain->next;
}

/* Level 0 is the outermost scope, which is that of the nmethod's own method. */
static __always_inline const struct scope *scope_at(const struct scope_chain *chain, __u32 level)
{
	return &chain->scopes[bounded(chain->count - 1 - level, MAX_INLINE_DEPTH)];
}

/* Returns how many of the outermost scopes are the same calls in both chains. */
__global __u32 chains_in_common(const struct hotspot *h)
{
	__u32 level = 1;

	for (; h && level < MAX_INLINE_DEPTH; level++)
		if (level >= h->before.count || level >= h->after.count ||
		    scope_at(&h->before, level - 1)->bytecode !=
			    scope_at(&h->after, level - 1)->bytecode ||
		    scope_at(&h->before, level)->method != scope_at(&h->after, level)->method)
			break;
	return level;
}

static __always_inline bool is_at_pc(const struct scratch *s, const struct pc_desc *desc)
{
	return s->hotspot.blob.code + desc->pc_offset == s->unwinder.walk.pc + 1;
}

/* Returns 1 if a call returns to the PcDesc's pc, 0 if none does, or -1 if that cannot be read. */
static __always_inline int is_at_return(struct scratch *s, const struct pc_desc *desc)
{
	if (!code_load(s, s->hotspot.blob.code + desc->pc_offset))
		return -1;
	return follows_direct_call(&s->hotspot);
}

/*
 * Returns how many of the scopes after the walk's pc also hold that pc, or 0 if something cannot be
 * read.
 *
 * With -XX:+DebugNonSafepoints each stretch of code ends with a PcDesc. Without it, only calls and
 * the safepoint polls of loops have one. A poll ends its loop's body, but code between two calls
 * can be of any method that both are in.
 */
__global __u32 scopes_at_pc(struct scratch *s)
{
	const struct pc_desc *before, *after;
	struct hotspot *h;
	int is_call;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return 0;
	h = &s->hotspot;
	before = &h->descs[0];
	after = &h->descs[1];
	if (!chain_read(s, &h->after, after->scope))
		return 0;
	if (h->after.count <= 1)
		return 1;
	if (is_at_pc(s, after))
		return h->after.count;
	is_call = is_at_return(s, after);
	if (is_call > 0 && before->scope && !(before->flags & PC_DESC_REEXECUTE))
		is_call = is_at_return(s, before);
	if (is_call <= 0)
		return is_call ? 0 : h->after.count;
	/* Traps are set aside at the end of the code, so they tell nothing of what is before them. */
	if (after->flags & PC_DESC_REEXECUTE)
		return 1;
	return chain_read(s, &h->before, before->scope) ? chains_in_common(h) : 0;
}

static __always_inline __u64 scope_key(const struct scratch *s, __u32 index)
{
	return function_key(s, s->unwinder.walk.pc, index, s->hotspot.blob.compile_id);
}

/*
 * Pushes the method that is index frames from the innermost of count. Each caller has the line of
 * its call, but the innermost method has a line only if a scope is exactly at the pc.
 */
static __always_inline void scope_push(struct scratch *s, __u32 index, __u32 count)
{
	const struct hotspot *h = &s->hotspot;
	const __u32 level = count - 1 - index;
	const struct scope *scope = scope_at(&h->after, level);
	const __u64 method =
		level ? method_by_number(s, scope->method) : BLOB(s, __u64, nmethod_method);
	const bool has_line = level < h->after.count && (index || is_at_pc(s, &h->descs[1]));

	if (method_name(s, method, 0) &&
	    method_find_line(s, method, has_line ? scope->bytecode - 1ULL : NO_BYTECODE)) {
		s->runtime.function.line |= level ? IS_INLINED : 0;
		function_remember(s, scope_key(s, index));
	}
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
}

/* Returns whether the method is cached, and so was pushed. */
__global int scope_push_cached(struct scratch *s, __u32 index)
{
	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || !function_find(s, scope_key(s, index)))
		return false;
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	return true;
}

/* Pushes all the methods at the walk's pc, or none if one of them is not cached. */
static __always_inline bool nmethod_push_cached(struct scratch *s)
{
	s->hotspot.limit = s->runtime.walked;
	for (__u32 i = 0; i < MAX_INLINE_DEPTH && scope_push_cached(s, i); i++)
		if (!(s->runtime.function.line & IS_INLINED))
			return true;
	s->runtime.walked = s->hotspot.limit;
	return false;
}

/* Returns how many methods there are at the walk's pc, or 0 if that cannot be read. */
static __always_inline __u32 count_methods(struct scratch *s)
{
	const __u32 start = BLOB(s, __u32, nmethod_pcs), end = BLOB(s, __u32, nmethod_pcs_end);
	const __u32 count = (end - start) / sizeof(struct pc_desc);

	/* The wrapper of a native method has none. */
	if (count < 2)
		return 1;
	return pc_descs_search(s, debug_base(s) + start, count) ? scopes_at_pc(s) : 0;
}

/* Pushes the methods at the walk's pc in the nmethod. Only its body has any that are inlined. */
static __always_inline void nmethod_push(struct scratch *s, int is_in_body)
{
	__u32 count;

	if (nmethod_push_cached(s))
		return;
	s->hotspot.after.count = 0;
	count = is_in_body ? count_methods(s) : 1;
	if (!count) {
		s->runtime.function = (struct name_ref){};
		runtime_push(s, next_place(s), 0);
	}
	for (__u32 i = 0; i < MAX_INLINE_DEPTH && i < count; i++)
		scope_push(s, i, count);
}
