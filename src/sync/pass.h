/* SPDX-License-Identifier: MIT */
/* One round of upkeep, and its chores. They do not log. */
#pragma once

#include "sync/needed_files.h"
#include "sync/state.h"

struct sync_pass {
	struct sync_state *sync_state;
	const struct perfpin_meta *meta;
	struct needed_files files;
	char directory[PATH_MAX]; /* empty if the cache cannot be written */
	bool has_added;
	__u64 began_ns;
	bool shows_progress;
};

/* round_tables.c: from the cache or the file, into the pool. -EXFULL if that has no room. */
int pass_load_table(struct sync_pass *pass, const struct needed_file *needed);
void pass_load_vdso(struct sync_pass *pass);

/* round_functions.c: from the file, into the cache. */
int pass_cache_symbols(struct sync_pass *pass, const struct needed_file *needed);
