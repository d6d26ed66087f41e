/* SPDX-License-Identifier: MIT */
/* The task iterator's working memory, which the loader counts in the budget. */
#pragma once

#include <perfpin/threads.h>

/* A workspace is a bank with its scratch and caches. It serves one reader at a time. */
#define WORKSPACES PERFPIN_THREAD_BANKS

#define CHUNK_SIZE 512
#define CHUNKS	   512

/* Set in the address of a chunk that could not be copied. */
#define CHUNK_UNREADABLE 1

/* Copies of one process's memory. Chunks are numbered in the order in which they were asked for. */
struct user_copies {
	__u64 mm;
	__u64 begun_ns;	     /* no copy is older */
	__u64 busy_since_ns; /* from when every fetch has found the mappings locked, or 0 */
	__u32 wanted;	     /* how many chunks have been asked for */
	__u32 fetched;	     /* how many of those have been copied, or are unreadable */
	__u32 is_full;	     /* a chunk was asked for that has no room */
	__u32 is_inherited;  /* some were copied for an earlier thread */
	struct {
		__u64 next;
		__u64 end;
		int result;
	} read;			 /* the state of stage_read() */
	__u16 index[2 * CHUNKS]; /* a hash table of chunk numbers plus one */
	__u64 addresses[CHUNKS];
	char chunks[CHUNKS][CHUNK_SIZE];
};

/* The most that one read_user() may ask for, and the chunks that such a read can touch. */
#define MAX_USER_READ	4096
#define CHUNKS_PER_READ (MAX_USER_READ / CHUNK_SIZE + 1)
#define STAGING_SIZE	(CHUNKS_PER_READ * CHUNK_SIZE)

/* How much of a user stack is taken. Each is the fallback of the one before. */
enum reach {
	REACH_WHOLE,
	REACH_INNERMOST, /* PERFPIN_MAX_DEPTH frames */
	REACH_NOTHING,
};

struct workspace {
	__u64 session; /* the open file that it served last */
	__u64 used_ns;
	__u64 begun_ns; /* when it began on its thread */
	__u64 first;	/* that file has been sent the ring's positions [first, sent) */
	__u64 sent;

	/* The thread that is being unwound, which can take many runs of the program. */
	__u32 tid; /* 0 between threads */
	__u32 reach;
	__u32 restarts;
	__u32 resumptions; /* of the walk of a deep stack; 0 unless the next run goes on with it */
	__u64 switches;
	struct perfpin_thread_item item;

	struct user_copies copies;
};
