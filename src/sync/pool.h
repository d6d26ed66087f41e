/* SPDX-License-Identifier: MIT */
/* The pool of unwind tables, which the loader writes while the sampler reads. Nothing here logs. */
#pragma once

#include "reader/pins.h"

#include "bpf/shared/unwind_table.h"

struct pool {
	struct mapped_array catalog; /* both unmapped if the monitor has no pool */
	struct mapped_array words;
};

/*
 * Marks all tables as outdated if an older generator than this may have made any. They stay in use
 * until pool_add() replaces them. The caller holds the lock.
 */
void pool_set_generator(struct pool *pool, __u32 version);

/* Makes each CPU look its mappings up again. The caller holds the lock. */
void pool_flush_cpus(struct pool *pool);

/* Notes that a file's table is in use. Returns false if it has none, or an outdated one. */
bool pool_touch(struct pool *pool, const struct perfpin_file_id *id, __u64 used_ns);

/*
 * Makes room by evicting tables that were last used before used_ns, or returns -ENOSPC. The caller
 * holds the lock. If the process is killed at any point, the pool has only whole tables.
 */
int pool_add(struct pool *pool, const struct perfpin_file_id *id, struct unwind_table table,
	     const __u64 *words, __u64 used_ns);
