/* SPDX-License-Identifier: MIT */
/* The maps that `sync` writes, the lock on them, and what it remembers between passes. */
#pragma once

#include "base/dict.h"
#include "sync/pool.h"

/* A monitor's private maps. The descriptors stay the caller's. */
struct sync_target {
	int modules_fd;
	int catalog_fd;
	int pool_fd;	       /* -1 if the monitor has no memory for unwind tables */
	const char *lock_path; /* a directory, or NULL if the monitor is not pinned */
};

/* Holds none of the maps that `stop` waits for. */
struct upkeep {
	struct pool pool;
	struct mapped_array modules;
	int lock;	   /* -1 for a monitor that is pinned nowhere */
	const char *cache; /* the operator's --cache, or NULL */
	bool warned_of_cache;
	struct dict troubles; /* by file id: see attempt() */
};

#define NO_UPKEEP ((struct upkeep){ .lock = -1 })

int upkeep_open(const struct sync_target *target, const char *cache, struct upkeep *upkeep);
void upkeep_close(struct upkeep *upkeep);

/* For the length of a scope: AUTO(upkeep_unlock) const struct upkeep *held = upkeep_lock(upkeep). */
const struct upkeep *upkeep_lock(const struct upkeep *upkeep);
void upkeep_unlock(const struct upkeep **held);
