/* SPDX-License-Identifier: MIT */
/* The data of HotSpot's descriptor. Each offset is named after its C++ class and field. */
#pragma once

#include "runtime.h"

/* A code blob is read in one piece with the header of its heap block. */
#define HOTSPOT_BLOCK_SIZE 512

struct hotspot_layout {
	__u32 version; /* 17, 21 or 25 */

	/* Link-time addresses. */
	__u32 code_heaps;	      /* CodeCache::_heaps */
	__u32 interpreter;	      /* AbstractInterpreter::_code */
	__u32 call_stub_return;	      /* StubRoutines::_call_stub_return_address */
	__u32 collected_heap;	      /* Universe::_collectedHeap */
	__u32 shenandoah_region_size; /* or 0 in a build without Shenandoah */
	__u32 stub_descs;	      /* StubCodeDesc::_list, or 0 in a stripped file */

	__u32 heap_collections;
	__u32 array_length, array_data;
	__u32 heap_memory, heap_segmap, heap_log2_segment;
	__u32 space_low, space_high_boundary;
	__u32 queue_buffer, queue_limit;
	__u32 block_used, block_sizeof;

	__u32 blob_name, blob_size, blob_header_size, blob_frame_size, blob_frame_complete;
	__u32 nmethod_sizeof, nmethod_method, nmethod_compile_id, nmethod_orig_pc;
	__u32 nmethod_osr_entry;

	/* Up to 21 these are addresses. In 25 they are offsets: see blob_parse(). */
	__u32 blob_code, nmethod_verified_entry, nmethod_deopt, nmethod_deopt_mh, nmethod_scopes;

	__u32 nmethod_pcs, nmethod_pcs_end, nmethod_metadata;
	__u32 nmethod_immutable_data, blob_mutable_data; /* only in 25 */

	__u32 method_const, const_pool, const_name_index, const_flags, const_code_size,
		const_sizeof;
	__u32 pool_cache, cache_pool, pool_holder, pool_length, pool_source_index, pool_sizeof;
	__u32 klass_name;
	__u32 symbol_length, symbol_body;
};

_Static_assert(sizeof(struct hotspot_layout) <= sizeof((struct runtime_descriptor){}.data),
	       "the layout must fit in a descriptor");
