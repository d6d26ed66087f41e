/* SPDX-License-Identifier: MIT */
/* HotSpot's code cache: finding the blob that holds a pc. */
#pragma once

#include "store/runtime_stacks.h"
#include "unwind/frames.h"

#define FREE_SEGMENT 0xff

/* A hop goes back by up to 254 segments, but by fewer where free blocks were once joined. */
#define MAX_SEGMAP_HOPS 256

static __always_inline const struct hotspot_layout *jvm_layout(const struct scratch *s)
{
	return (const void *)s->unwinder.runtime.descriptor.data;
}

/* Returns a number of up to eight bytes from the JVM's memory, or 0 if it cannot be read. */
static __always_inline __u64 jvm_read(struct scratch *s, __u64 address, __u32 size)
{
	s->hotspot.word = 0;
	read_user(&s->hotspot.word, size, address);
	return s->hotspot.word;
}

static __always_inline __u64 jvm_global(struct scratch *s, __u32 address)
{
	return jvm_read(s, s->unwinder.runtime.load_bias + address, 8);
}

/* Returns whether all of the heap could be read. */
__global int code_heap_load(struct scratch *s, __u32 index, __u64 address)
{
	const struct hotspot_layout *layout;
	struct code_heap *heap;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	layout = jvm_layout(s);
	heap = &s->hotspot.jvm.heaps[bounded(index, CODE_HEAPS)];
	heap->start = jvm_read(s, address + layout->heap_memory + layout->space_low, 8);
	heap->size = jvm_read(s, address + layout->heap_memory + layout->space_high_boundary, 8);
	heap->segmap = jvm_read(s, address + layout->heap_segmap + layout->space_low, 8);
	heap->log2_segment = jvm_read(s, address + layout->heap_log2_segment, 4);
	if (!heap->start || !heap->size || !heap->segmap || !heap->log2_segment)
		return false;
	heap->size -= heap->start;
	return true;
}

/* Shenandoah unloads classes without counting its collections. */
static __always_inline bool find_collections(struct scratch *s)
{
	const struct hotspot_layout *layout = jvm_layout(s);
	const __u64 heap = jvm_global(s, layout->collected_heap);
	__u64 *region_size = &s->hotspot.word;

	*region_size = 0;
	if (layout->shenandoah_region_size &&
	    read_user(region_size, sizeof(*region_size),
		      s->unwinder.runtime.load_bias + layout->shenandoah_region_size))
		return false;
	s->hotspot.jvm.collections_at = *region_size ? 0 : heap + layout->heap_collections;
	return heap != 0;
}

/* Reads what stays the same once the JVM has started. Returns false until then. */
__global int jvm_load(struct scratch *s)
{
	const struct hotspot_layout *layout;
	__u64 array, heaps, count;
	struct jvm *jvm;
	bool is_whole;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	layout = jvm_layout(s);
	jvm = &s->hotspot.jvm;
	*jvm = (struct jvm){};
	is_whole = find_collections(s);
	jvm->call_stub_return = jvm_global(s, layout->call_stub_return);
	jvm->interpreter_queue = jvm_global(s, layout->interpreter);
	jvm->interpreter = jvm_read(s, jvm->interpreter_queue + layout->queue_buffer, 8);
	array = jvm_global(s, layout->code_heaps);
	count = jvm_read(s, array + layout->array_length, 4);
	heaps = jvm_read(s, array + layout->array_data, 8);
	for (__u64 i = 0; i < CODE_HEAPS && i < count; i++)
		is_whole &= code_heap_load(s, i, jvm_read(s, heaps + 8 * i, 8));
	if (!is_whole || !count || !jvm->call_stub_return || !jvm->interpreter)
		return false;
	jvm->process = s->runtime.process;
	return true;
}

/* Call before the first frame of each sample. */
static __always_inline bool jvm_refresh(struct scratch *s)
{
	struct jvm *jvm = &s->hotspot.jvm;

	if (jvm->process != s->runtime.process && !jvm_load(s))
		return false;
	/* The interpreter gives back its unused end when it has been generated. */
	jvm->interpreter_size = jvm_read(s, jvm->interpreter_queue + jvm_layout(s)->queue_limit, 4);
	if (jvm->collections_at &&
	    read_user(&jvm->collections, sizeof(jvm->collections), jvm->collections_at))
		return false;
	return jvm->interpreter_size != 0;
}

static __always_inline bool is_interpreted(const struct scratch *s, __u64 pc)
{
	return pc - s->hotspot.jvm.interpreter < s->hotspot.jvm.interpreter_size;
}

/* Returns the index of the code heap that has an address, or -1. */
__global int code_heap_index(const struct jvm *jvm, __u64 address)
{
	for (int i = 0; jvm && i < CODE_HEAPS; i++)
		if (address - jvm->heaps[i].start < jvm->heaps[i].size)
			return i;
	return -1;
}

static __always_inline bool is_in_code_cache(const struct scratch *s, __u64 address)
{
	return code_heap_index(&s->hotspot.jvm, address) >= 0;
}

/* The address of a field in the copy of the blob. */
static __always_inline const void *blob_field(const struct scratch *s, __u32 offset)
{
	return &s->hotspot.blob
			.block[bounded(jvm_layout(s)->block_sizeof + offset, HOTSPOT_BLOCK_SIZE)];
}

#define BLOB(s, type, field) (*(const type *)blob_field(s, jvm_layout(s)->field))

/* Java 25 made the blob smaller: its addresses became offsets, and some of those 16 bits. */
static __always_inline bool has_compact_blobs(const struct scratch *s)
{
	return jvm_layout(s)->version >= 25;
}

static __always_inline void blob_parse(struct scratch *s)
{
	const __s32 frame_words = BLOB(s, __s32, blob_frame_size);
	struct code_blob *blob = &s->hotspot.blob;
	__s32 frame_complete;
	__u32 header_size;

	if (has_compact_blobs(s)) {
		blob->code = blob->address + BLOB(s, __u32, blob_code);
		frame_complete = BLOB(s, __s16, blob_frame_complete);
		header_size = BLOB(s, __u16, blob_header_size);
	} else {
		blob->code = BLOB(s, __u64, blob_code);
		frame_complete = BLOB(s, __s32, blob_frame_complete);
		header_size = BLOB(s, __u32, blob_header_size);
	}
	blob->size = BLOB(s, __u32, blob_size);
	blob->frame_size = frame_words > 0 ? 8ULL * frame_words : 0;
	blob->frame_complete = frame_complete >= 0 ? blob->code + frame_complete : 0;
	blob->compile_id = header_size == jvm_layout(s)->nmethod_sizeof ?
				   BLOB(s, __u32, nmethod_compile_id) :
				   0;
}

/* Reads the blob in a heap block. Returns whether it is in use, and holds the walk's pc. */
__global int blob_load(struct scratch *s, __u64 block)
{
	const struct hotspot_layout *layout;
	struct code_blob *blob;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	layout = jvm_layout(s);
	blob = &s->hotspot.blob;
	if (read_user(blob->block,
		      bounded(layout->block_sizeof + layout->nmethod_sizeof, HOTSPOT_BLOCK_SIZE),
		      block) ||
	    blob->block[bounded(layout->block_used, HOTSPOT_BLOCK_SIZE)] != 1)
		return false;
	blob->address = block + layout->block_sizeof;
	blob_parse(s);
	return blob->code - blob->address < blob->size &&
	       s->unwinder.walk.pc - blob->address < blob->size;
}

/* The segment map has a byte for each segment, which tells how far to go back to its block. */
__global int blob_search(struct scratch *s)
{
	const struct code_heap *heap;
	__u64 *segment;
	int index;

	if (!runtime_is_on(RUNTIME_HOTSPOT) || !s)
		return false;
	index = code_heap_index(&s->hotspot.jvm, s->unwinder.walk.pc);
	if (index < 0)
		return false;
	heap = &s->hotspot.jvm.heaps[bounded(index, CODE_HEAPS)];
	segment = &s->hotspot.position;
	*segment = (s->unwinder.walk.pc - heap->start) >> heap->log2_segment % 64;
	for (__u32 i = 0; i < MAX_SEGMAP_HOPS; i++) {
		__u8 *hop = (__u8 *)&s->hotspot.word;

		if (read_user(hop, 1, heap->segmap + *segment) || *hop == FREE_SEGMENT)
			break;
		if (!*hop)
			return blob_load(s, heap->start + (*segment << heap->log2_segment % 64));
		*segment -= *hop;
	}
	return false;
}

/* Where a caller that has checked the receiver's class enters the nmethod. */
static __always_inline __u64 verified_entry(const struct scratch *s)
{
	if (has_compact_blobs(s))
		return s->hotspot.blob.code + BLOB(s, __u16, nmethod_verified_entry);
	return BLOB(s, __u64, nmethod_verified_entry);
}

static __always_inline bool is_deopt_handler(const struct scratch *s, __u64 address)
{
	const __u64 offset = address - s->hotspot.blob.address;

	if (has_compact_blobs(s))
		return offset == BLOB(s, __u32, nmethod_deopt) ||
		       offset == BLOB(s, __u32, nmethod_deopt_mh);
	return address == BLOB(s, __u64, nmethod_deopt) ||
	       address == BLOB(s, __u64, nmethod_deopt_mh);
}

static __always_inline __u64 nmethod_key(const struct scratch *s)
{
	return hash_add(s->runtime.process, s->unwinder.walk.pc);
}

static __always_inline struct cached_nmethod *nmethod_set(const struct scratch *s, __u64 key)
{
	struct rule_cache *cached = array_at(&rule_caches, s->sample.bank);

	return cached ? cached->nmethods[bounded(key, NMETHOD_SETS)] : NULL;
}

/* Returns what was once at the walk's pc, or NULL. */
static __always_inline struct cached_nmethod *nmethod_find(const struct scratch *s)
{
	const __u64 key = nmethod_key(s);
	struct cached_nmethod *way = nmethod_set(s, key);

	if (!way)
		return NULL;
	if (way->key != key)
		way++;
	return way->key == key ? way : NULL;
}

/* Caches the loaded blob, which is an nmethod that holds the walk's pc. */
static __always_inline void nmethod_remember(const struct scratch *s)
{
	const struct code_blob *blob = &s->hotspot.blob;
	const __u64 key = nmethod_key(s), pc = s->unwinder.walk.pc;
	struct cached_nmethod *ways = nmethod_set(s, key);

	if (!ways)
		return;
	if (ways[0].key != key)
		ways[1] = ways[0];
	ways[0] = (struct cached_nmethod){
		.key = key,
		.distance = pc - (blob->address - jvm_layout(s)->block_sizeof),
		.compile_id = blob->compile_id,
		.frame_size = is_deopt_handler(s, pc + 1) ? 0 : blob->frame_size,
		.collections = s->hotspot.jvm.collections,
	};
}

/* If the nmethod has been freed, its block is either not in use or has other contents. */
static __always_inline bool nmethod_load(struct scratch *s, const struct cached_nmethod *known)
{
	return blob_load(s, s->unwinder.walk.pc - known->distance) &&
	       s->hotspot.blob.compile_id == known->compile_id;
}

/*
 * Since Java 20 only a collection frees an nmethod, and it spares those that run while it is under
 * way. So one that was on a stack is still there while the count of collections stays the same.
 */
static __always_inline bool nmethod_is_unchanged(const struct scratch *s,
						 const struct cached_nmethod *known)
{
	return jvm_layout(s)->version >= 21 && s->hotspot.jvm.collections_at &&
	       known->collections == s->hotspot.jvm.collections;
}

/* Loads the blob that holds the walk's pc. Returns whether there is one. */
static __always_inline bool blob_find(struct scratch *s)
{
	const struct cached_nmethod *known = nmethod_find(s);

	if (known && nmethod_load(s, known))
		return true;
	if (!blob_search(s))
		return false;
	if (s->hotspot.blob.compile_id)
		nmethod_remember(s);
	return true;
}

/* Copies the instructions around an address. Returns whether they could be read. */
static __always_inline bool code_load(struct scratch *s, __u64 address)
{
	return !read_user(&s->hotspot.code, sizeof(s->hotspot.code), address - CODE_BEFORE_PC);
}
