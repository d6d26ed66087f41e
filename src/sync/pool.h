/* SPDX-License-Identifier: MIT */
/* The pool of unwind tables, which the loader writes while the sampler reads. Nothing here logs. */
#pragma once

#include "reader/pins.h"

#include "bpf/shared/unwind_table.h"

struct pool {
	struct mapped_array catalog; /* both unmapped if the monitor has no pool */
	struct mapped_array words;
};

/* Notes that a file's table is in use. Returns false if it has none. */
bool pool_touch(struct pool *pool, const struct perfpin_file_id *id, __u64 used_ns);

/*
 * Makes room by evicting tables that were last used before used_ns, or returns -ENOSPC. The caller
 * holds the lock. If the process is killed at any point, the pool has only whole tables.
 */
int pool_add(struct pool *pool, const struct perfpin_file_id *id, struct unwind_table table,
	     const __u64 *words, __u64 used_ns);
