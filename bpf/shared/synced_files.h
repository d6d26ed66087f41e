/* SPDX-License-Identifier: MIT */
/*
 * The files that `sync` has indexed. The loader adds them, and the sampler keeps them up to date.
 *
 * A file's id includes its ctime, which a rename, chmod, chown, link or unlink changes as well as a
 * write. With this map the sampler goes on using the id under which a running file's symbols and
 * unwind table are stored. It takes only the ctime from here, so a hash collision or a torn entry
 * gives an id that no file has, and never another file's.
 *
 * The map is pinned, so its layout is fixed. A monitor that release 78fa68b started has none.
 */
#pragma once

#include "unwind_table.h"

#define SYNCED_FILE_WAYS     8
#define SYNCED_FILE_SEGMENTS 2

/* There is a quarter of an entry for each of the catalog's, and at least a page of them. */
#define SYNCED_FILE_SETS(pool_words) (CATALOG_SETS(pool_words) / 4 + 5)

/* An executable PT_LOAD segment. The size is 0 if there is none, or it is not known. */
struct code_segment {
	__u32 address;
	__u32 offset;
	__u32 size;
};

struct synced_file {
	__s64 ctime_ns;	       /* of the id under which the file was indexed */
	__s64 latest_ctime_ns; /* the inode's, when the contents were last known to be the same */
	__u64 attributes;      /* read_file_attributes() at that ctime, or 0 if it is not known */
	__u64 seen_ns;	       /* the file had that ctime at this CLOCK_BOOTTIME, or later */
	/* Processes that have had the file mapped, as process_key() gives them. */
	__u64 synced_process;  /* the one in which `sync` found it */
	__u64 sampled_process; /* the latest to have started */
	__u64 reserved;
	struct code_segment code[SYNCED_FILE_SEGMENTS];
};

/* The keys are together so that a search reads one cache line. A free way's key is 0. */
struct synced_file_set {
	__u64 keys[SYNCED_FILE_WAYS];
	struct synced_file files[SYNCED_FILE_WAYS];
};

PERFPIN_ASSERT_SIZE(synced_file_set, 704);

/* A hash of all of an id but its ctime. */
static inline __attribute__((always_inline)) __u64 synced_file_key(const struct perfpin_file_id *id)
{
	const __u64 multiplier = 0x9e3779b97f4a7c15ULL;
	__u64 hash = ((__u64)id->device << 32 | id->generation) * multiplier;

	hash = ((hash ^ hash >> 32) + id->inode) * multiplier;
	hash = ((hash ^ hash >> 32) + id->size) * multiplier;
	hash = ((hash ^ hash >> 32) + id->mtime_ns) * multiplier;
	return hash | 1;
}

static inline __attribute__((always_inline)) __u32 synced_file_set_of(__u64 key, __u32 pool_words)
{
	return (key >> 32) * SYNCED_FILE_SETS(pool_words) >> 32;
}

/* Tells processes apart. It has only the precision of /proc/PID/stat, 10 ms. A pid has 22 bits. */
static inline __attribute__((always_inline)) __u64 process_key(__u32 pid, __u64 start_ns)
{
	return start_ns / 10000000 << 22 | pid;
}
