/* SPDX-License-Identifier: MIT */
/* Names HotSpot's methods and stubs, and finds the methods that are inlined at a pc. */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "unwind/hotspot_x86.h"
#else
#include "unwind/hotspot_arm64.h"
#endif

/* An nmethod has an array of these, in the order of their pcs. */
struct pc_desc {
	__s32 pc_offset;
	__u32 scope;
	__u32 objects;
	__u32 flags;
};

#define PC_DESC_REEXECUTE 1

#define PC_DESC_BITS 20

/* C2 inlines 15 levels deep, and more where the library forces it to. */
#define MAX_INLINE_DEPTH 64

/* Set in the line of a cached function that is inlined in another. */
#define IS_INLINED (1U << 31)

static __always_inline bool append_symbol(struct scratch *s, __u64 symbol, __u32 encoding)
{
	const __u32 length = jvm_read(s, symbol + jvm_layout(s)->symbol_length, 2);

	return length && name_append(s, symbol + jvm_layout(s)->symbol_body, length, encoding);
}

/*
 * Leaves a method's name in the draft. Its constant pool and that pool's cache point at each other,
 * which shows that the address is a method's. Unless it is 0, pool_cache must be that cache.
 */
__global int method_read_name(struct scratch *s, __u64 method, __u64 pool_cache)
{
	const struct hotspot_layout *layout;
	__u64 constant, pool, index, found;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	layout = jvm_layout(s);
	constant = jvm_read(s, method + layout->method_const, 8);
	index = jvm_read(s, constant + layout->const_name_index, 2);
	pool = jvm_read(s, constant + layout->const_pool, 8);
	found = jvm_read(s, pool + layout->pool_cache, 8);
	if (!pool || !index || index >= jvm_read(s, pool + layout->pool_length, 4) ||
	    (pool_cache && found != pool_cache))
		return false;
	/* The JVM makes up methods such as MethodHandle.linkToStatic, whose pools have no cache. */
	if (found && jvm_read(s, found + layout->cache_pool, 8) != pool)
		return false;

	name_begin(s, PERFPIN_RECORD_FUNCTION);
	found = jvm_read(s, pool + layout->pool_holder, 8);
	return append_symbol(s, jvm_read(s, found + layout->klass_name, 8), PERFPIN_TEXT_CLASS) &&
	       append_symbol(s, jvm_read(s, pool + layout->pool_sizeof + 8 * index, 8),
			     PERFPIN_TEXT_BYTES);
}

/*
 * Sets s->runtime.function for a method that is on the stack. Only a collection that has not begun
 * yet can unload its class, so its address keeps its meaning while their count stays the same.
 */
static __always_inline void method_name(struct scratch *s, __u64 method, __u64 pool_cache)
{
	const struct jvm *jvm = &s->hotspot.jvm;
	const __u64 key = function_key(s, method, pool_cache, jvm->collections);

	if (function_find(s, key) || !method_read_name(s, method, pool_cache))
		return;
	function_intern(s, 0);
	if (jvm->collections_at)
		function_remember(s, key);
}

/* Copies the name of the stub's blob, which is a constant in libjvm. Returns its length, or 0. */
__global int stub_read_name(struct scratch *s)
{
	char *name;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return 0;
	name = s->hotspot.stub_name;
	name[0] = '\0';
	/* The constants lie before the variables. */
	if (BLOB(s, __u64, blob_name) - s->unwinder.runtime.load_bias >= jvm_layout(s)->code_heaps)
		return 0;
	read_user(name, sizeof(s->hotspot.stub_name), BLOB(s, __u64, blob_name));
	for (__u32 length = 0; length < sizeof(s->hotspot.stub_name); length++)
		if (!name[length])
			return length;
	return 0;
}

/* A stub whose name is not in memory stays a native frame. */
__global int stub_push(struct scratch *s)
{
	__u64 name, key;
	__u32 length;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || !(length = stub_read_name(s)))
		return 0;
	name = BLOB(s, __u64, blob_name);
	key = function_key(s, name, 0, 0);
	if (!function_find(s, key)) {
		name_begin(s, PERFPIN_RECORD_FUNCTION);
		if (!name_append(s, name, length, PERFPIN_TEXT_BYTES))
			return 0;
		function_intern(s, 0);
		function_remember(s, key);
	}
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	return 0;
}

/* The offsets of the debug information are from this address. */
static __always_inline __u64 debug_base(const struct scratch *s)
{
	return has_compact_blobs(s) ? BLOB(s, __u64, nmethod_immutable_data) :
				      s->hotspot.blob.address;
}

/*
 * Sets the scope for the walk's pc, or 0 if it has none. Returns false if that cannot be read.
 *
 * Without -XX:+DebugNonSafepoints only calls and safepoints have a scope, and an instruction
 * between them gets that of the next. But the traps that deoptimize are set aside at the end of the
 * code, so they say nothing about what comes before them.
 */
__global int scope_search(struct scratch *s)
{
	struct pc_desc *desc;
	struct hotspot *h;
	__u64 first;
	__s32 wanted;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	h = &s->hotspot;
	desc = (void *)h->scope_bytes;
	wanted = s->unwinder.walk.pc + 1 - h->blob.code;
	first = debug_base(s) + BLOB(s, __u32, nmethod_pcs);
	h->scope = 0;
	h->position = 0;
	h->limit = (BLOB(s, __u32, nmethod_pcs_end) - BLOB(s, __u32, nmethod_pcs)) / sizeof(*desc);
	/* A wrapper of a native method has none. In any other, the last is beyond the code. */
	if (!h->limit--)
		return true;
	for (__u32 i = 0; i < PC_DESC_BITS && h->position < h->limit; i++) {
		const __u64 middle = (h->position + h->limit) / 2;

		if (read_user(desc, sizeof(*desc), first + middle * sizeof(*desc)))
			return false;
		if (desc->pc_offset < wanted)
			h->position = middle + 1;
		else
			h->limit = middle;
	}
	if (h->position < h->limit ||
	    read_user(desc, sizeof(*desc), first + h->position * sizeof(*desc)))
		return false;
	if (desc->pc_offset != wanted && desc->flags & PC_DESC_REEXECUTE) {
		if (!code_load(s, h->blob.code + desc->pc_offset))
			return false;
		if (follows_direct_call(h))
			return true;
	}
	h->scope = desc->scope;
	return true;
}

/* Decodes the number at h->position in HotSpot's UNSIGNED5. Since Java 20 it has no zero bytes. */
static __always_inline __u32 scope_number(struct scratch *s)
{
	const __u32 excluded = jvm_layout(s)->version >= 21, first_high_byte = 192;
	struct hotspot *h = &s->hotspot;
	__u32 sum = 0;

	for (__u32 i = 0; i < 5; i++) {
		const __u32 byte = h->scope_bytes[bounded(h->position++, sizeof(h->scope_bytes))];

		sum += (byte - excluded) << 6 * i;
		if (byte < first_high_byte)
			break;
	}
	return sum;
}

/* Sets the method to that of the scope, and moves on to its caller's. False if it is unreadable. */
__global int scope_next(struct scratch *s)
{
	__u64 scopes, metadata;
	struct hotspot *h;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	h = &s->hotspot;
	h->method = BLOB(s, __u64, nmethod_method);
	if (!h->scope)
		return true;
	if (has_compact_blobs(s)) {
		scopes = debug_base(s) + BLOB(s, __u32, nmethod_scopes);
		metadata = BLOB(s, __u64, blob_mutable_data);
	} else {
		scopes = BLOB(s, __u64, nmethod_scopes);
		metadata = h->blob.address;
	}
	metadata += BLOB(s, __u32, nmethod_metadata);
	if (read_user(h->scope_bytes, sizeof(h->scope_bytes), scopes + h->scope))
		return false;
	h->position = 0;
	h->scope = scope_number(s);
	/* Methods are numbered from 1. */
	h->method = jvm_read(s, metadata + 8ULL * scope_number(s) - 8, 8);
	return h->scope ? h->method != 0 : h->method == BLOB(s, __u64, nmethod_method);
}

static __always_inline __u64 scope_key(const struct scratch *s, __u32 level)
{
	return function_key(s, s->unwinder.walk.pc, level, s->hotspot.blob.compile_id);
}

/* Pushes the method of the next scope. Returns whether it is inlined in another. */
__global int scope_push(struct scratch *s, __u32 level)
{
	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	if (!scope_next(s)) {
		s->runtime.function = (struct name_ref){};
		runtime_push(s, next_place(s), 0);
		return false;
	}
	method_name(s, s->hotspot.method, 0);
	s->runtime.function.line = s->hotspot.scope ? IS_INLINED : 0;
	function_remember(s, scope_key(s, level));
	runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
	return s->hotspot.scope != 0;
}

/* Pushes the methods at the walk's pc if all of them are cached. Returns whether they were. */
__global int scopes_push_cached(struct scratch *s)
{
	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	s->hotspot.position = s->runtime.walked;
	for (__u32 level = 0; level < MAX_INLINE_DEPTH && function_find(s, scope_key(s, level));
	     level++) {
		runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
		if (!(s->runtime.function.line & IS_INLINED))
			return true;
	}
	s->runtime.walked = s->hotspot.position;
	return false;
}

/* Pushes the methods at the walk's pc in the nmethod. Only its body has any that are inlined. */
static __always_inline void nmethod_push(struct scratch *s, bool is_in_body)
{
	if (scopes_push_cached(s))
		return;
	s->hotspot.scope = 0;
	if (is_in_body && !scope_search(s)) {
		s->runtime.function = (struct name_ref){};
		runtime_push(s, next_place(s), 0);
		return;
	}
	for (__u32 level = 0; level < MAX_INLINE_DEPTH; level++)
		if (!scope_push(s, level))
			return;
	s->runtime.end = PERFPIN_RUNTIME_TOO_DEEP;
}
