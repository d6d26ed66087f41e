/* SPDX-License-Identifier: MIT */
/* The per-CPU cache of a process and its executable mappings. */
#pragma once

#include "core/runtime.h"
#include "shared/label_source.h"

/* Executable addresses [start, start + size), whose frames are address + to_frame. */
struct mapping {
	__u64 start;
	__u64 size;
	__u64 to_frame;
	struct unwind_table table;
};

#define CACHED_MAPPINGS 8

/*
 * The mappings last used, and the state of the address space that they were found in. When that may
 * have changed, each entry gets the size 0 until its mapping has been looked up again.
 */
struct mapping_cache {
	__u64 mm;
	__u64 process_start_ns;
	__u64 exec_id;
	__u64 sequence;
	__u64 catalog_serial;
	__u64 oldest_file; /* position of the oldest file record that entries refer to */
	__u32 count;
	__u32 reusable; /* whether a later sample may use the entries */
	struct mapping entries[CACHED_MAPPINGS];
	__u32 hashes[CACHED_MAPPINGS]; /* file_mapping_hash(), or 0 if the entry is to be made anew */
};

/* Where a process has its labels, or how far the search for that has got. */
struct known_labels {
	__u64 process;	   /* a hash, which changes with the process and with its program */
	__u64 next;	   /* the address to look at, or 0 when the search is over */
	__u64 searched_ns; /* when the search began */
	__u32 state;	   /* a hash of the size of the code, and of the catalog's serial, then */
	__u32 searches;
	__u64 library;	/* the address of its code, or 0 if the source is the executable's */
	__u64 sequence; /* of the address space, when the library was last seen there */
	struct label_source source; /* with the slot's address in this process */
};

/* What a CPU remembers of a process from one of its samples to the next. */
struct known_process {
	/* The position of a process record, and a copy of its key. */
	__u64 position;
	__u64 oldest; /* the lower of that position and its cgroup record's */
	__u64 cgroup_id;
	__u64 start_ns;
	__u64 pid;
	__u64 comm[2];
	struct mapping_cache mappings;
	struct known_jit jit;
	struct known_labels labels;
};

_Static_assert(sizeof(struct known_process) == KNOWN_PROCESS_SIZE, "change KNOWN_PROCESS_SIZE");
