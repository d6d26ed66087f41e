/* SPDX-License-Identifier: MIT */
/* The maps that `sync` writes, the lock on them, and what it remembers between passes. */
#pragma once

#include "base/dict.h"
#include "sync/pool.h"

/* A monitor's private maps. The descriptors stay the caller's. */
struct sync_target {
	int modules_fd;
	int catalog_fd;
	int synced_files_fd;   /* -1 if the monitor is older than that map */
	int pool_fd;	       /* -1 if the monitor has no memory for unwind tables */
	const char *lock_path; /* a directory, or NULL if the monitor is not pinned */
};

/* This holds none of the maps that `stop` waits for. */
struct sync_state {
	struct pool pool;
	struct mapped_array modules;
	struct mapped_array synced_files; /* unmapped if the monitor has none */
	int lock;			  /* -1 for a monitor that is pinned nowhere */
	const char *cache;		  /* the operator's --cache, or NULL */
	bool warned_of_cache;
	__u64 stall_warned_ns; /* 0 if it has not warned */
	struct dict backoffs;  /* by file id: see attempt() */
};

#define SYNC_STATE_INIT ((struct sync_state){ .lock = -1 })

int sync_state_open(const struct sync_target *target, const char *cache,
		    struct sync_state *sync_state);
void sync_state_close(struct sync_state *sync_state);

/* Assign the result to an AUTO(sync_state_unlock) variable to hold the lock for a scope. */
const struct sync_state *sync_state_lock(const struct sync_state *sync_state);
void sync_state_unlock(const struct sync_state **held);
