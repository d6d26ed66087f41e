/* SPDX-License-Identifier: MIT */
/* One round of upkeep, and its chores. They do not log. */
#pragma once

#include "sync/needed_files.h"
#include "sync/state.h"

struct round {
	struct upkeep *upkeep;
	const struct perfpin_meta *meta;
	struct wanted_files files;
	char directory[PATH_MAX]; /* empty if the cache cannot be written */
	bool has_added;
	__u64 began_ns;
	bool shows_progress;
};

/* round_tables.c: from the cache or the file, into the pool. -EXFULL if that has no room. */
int round_sync_table(struct round *round, const struct wanted *wanted);
void round_sync_vdso(struct round *round);

/* round_functions.c: from the file, into the cache. */
int round_sync_functions(struct round *round, const struct wanted *wanted);
