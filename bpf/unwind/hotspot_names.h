/* SPDX-License-Identifier: MIT */
/* Names HotSpot's methods and stubs. */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "unwind/hotspot_x86.h"
#else
#include "unwind/hotspot_arm64.h"
#endif

static __always_inline bool append_symbol(struct scratch *s, __u64 symbol, __u32 encoding)
{
	const __u32 length = jvm_read(s, symbol + jvm_layout(s)->symbol_length, 2);

	return length && name_append(s, symbol + jvm_layout(s)->symbol_body, length, encoding);
}

/* Returns the symbol at an index of a constant pool, or 0. */
static __always_inline __u64 pool_symbol(struct scratch *s, __u64 pool, __u64 index)
{
	const struct hotspot_layout *layout = jvm_layout(s);

	if (!index || index >= jvm_read(s, pool + layout->pool_length, 4))
		return 0;
	return jvm_read(s, pool + layout->pool_sizeof + 8 * index, 8);
}

/*
 * A constant pool and its cache point at each other, which shows that this is a pool. Unless it is
 * 0, expected must be that cache. The JVM makes up a few methods, whose pools have none.
 */
static __always_inline bool is_constant_pool(struct scratch *s, __u64 pool, __u64 expected)
{
	const __u64 pool_cache = jvm_read(s, pool + jvm_layout(s)->pool_cache, 8);

	if (!pool || (expected && pool_cache != expected))
		return false;
	return !pool_cache || jvm_read(s, pool_cache + jvm_layout(s)->cache_pool, 8) == pool;
}

static __always_inline bool source_of_pool(struct scratch *s, __u64 pool)
{
	const __u64 index = jvm_read(s, pool + jvm_layout(s)->pool_source_index, 2);

	source_clear(s);
	if (!index)
		return true;
	name_begin(s, PERFPIN_RECORD_SOURCE);
	if (!append_symbol(s, pool_symbol(s, pool, index), PERFPIN_TEXT_BYTES))
		return false;
	source_intern(s);
	return true;
}

/*
 * Sets s->runtime.function for a method that is on the stack, and returns whether it could. Only a
 * collection that has not begun yet can unload its class, so its address keeps its meaning while
 * the count of collections stays the same.
 */
__global int method_name(struct scratch *s, __u64 method, __u64 pool_cache)
{
	const struct hotspot_layout *layout;
	__u64 key, constant, pool, class, index;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	layout = jvm_layout(s);
	key = function_key(s, method, pool_cache, s->hotspot.jvm.collections);
	if (function_find(s, key))
		return true;
	constant = jvm_read(s, method + layout->method_const, 8);
	pool = jvm_read(s, constant + layout->const_pool, 8);
	if (!is_constant_pool(s, pool, pool_cache) || !source_of_pool(s, pool))
		return false;

	name_begin(s, PERFPIN_RECORD_FUNCTION);
	class = jvm_read(s, pool + layout->pool_holder, 8);
	if (!append_symbol(s, jvm_read(s, class + layout->klass_name, 8), PERFPIN_TEXT_CLASS))
		return false;
	index = jvm_read(s, constant + layout->const_name_index, 2);
	if (!append_symbol(s, pool_symbol(s, pool, index), PERFPIN_TEXT_BYTES))
		return false;
	function_intern(s, 0);
	if (s->hotspot.jvm.collections_at)
		function_remember(s, key);
	return true;
}

/* StubCodeDesc, of which the JVM keeps a list. */
struct stub_desc {
	__u64 next, group, name, start, end;
};

#define MAX_STUB_DESCS 1024

static long visit_stub_desc(__u32 index, struct scratch **scratch)
{
	struct scratch *s = *scratch;
	struct stub_desc desc;

	if (read_user(&desc, sizeof(desc), s->hotspot.position))
		return 1;
	s->hotspot.position = desc.next;
	if (s->unwinder.walk.pc < desc.start || s->unwinder.walk.pc >= desc.end)
		return !desc.next;
	s->hotspot.limit = desc.name;
	return 1;
}

/* The intrinsics share a few blobs. Returns the address of the name of the one at the pc, or 0. */
static __always_inline __u64 find_intrinsic(struct scratch *s)
{
	s->hotspot.limit = 0;
	if (!jvm_layout(s)->stub_descs)
		return 0;
	s->hotspot.position = jvm_global(s, jvm_layout(s)->stub_descs);
	bpf_loop(MAX_STUB_DESCS, visit_stub_desc, &s, 0);
	return s->hotspot.limit;
}

/* Copies a name, which must be a constant in libjvm. Returns its length, or 0. */
__global int stub_read_name(struct scratch *s, __u64 address)
{
	char *name;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return 0;
	name = s->hotspot.stub_name;
	name[0] = '\0';
	/* The constants lie before the variables. */
	if (address - s->unwinder.runtime.load_bias >= jvm_layout(s)->code_heaps)
		return 0;
	read_user(name, sizeof(s->hotspot.stub_name), address);
	for (int length = 0; length < (int)sizeof(s->hotspot.stub_name); length++)
		if (!name[length])
			return length;
	return 0;
}

static __always_inline bool stub_is(const struct hotspot *h, const char name[static 3])
{
	return h->stub_name[0] == name[0] && h->stub_name[1] == name[1] &&
	       h->stub_name[2] == name[2];
}

/* Sets s->runtime.function to a constant of libjvm. Returns false if it is not in memory. */
__global int stub_intern(struct scratch *s, __u64 name)
{
	__u32 length;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s || !(length = stub_read_name(s, name)))
		return false;
	source_clear(s);
	name_begin(s, PERFPIN_RECORD_FUNCTION);
	if (!name_append(s, name, length, PERFPIN_TEXT_BYTES))
		return false;
	function_intern(s, 0);
	return true;
}

/* Leaves the blob's name in stub_name. A stub whose name is not in memory stays a native frame. */
static __always_inline void stub_push(struct scratch *s)
{
	__u64 name, key;
	bool is_shared;

	if (!stub_read_name(s, BLOB(s, __u64, blob_name)))
		return;
	name = BLOB(s, __u64, blob_name);
	/* The search is too long for the task iterator, which finds only callers in stubs. */
	is_shared = s->unwinder.walk.is_innermost && stub_is(&s->hotspot, "StubRoutines");
	key = function_key(s, name, is_shared ? s->unwinder.walk.pc : 0, 0);
	if (!function_find(s, key)) {
		if (!is_shared || !stub_intern(s, find_intrinsic(s)))
			stub_intern(s, name);
		function_remember(s, key);
		stub_read_name(s, name);
	}
	if (s->runtime.function.ref)
		runtime_push(s, next_place(s), PERFPIN_RUNTIME_REPLACES);
}
