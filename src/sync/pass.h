/* SPDX-License-Identifier: MIT */
/* One pass of sync over the needed files, and its jobs. They do not log. */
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

/* Has the tables in the pool loaded again if an older generator made them. */
void pass_check_generator(struct sync_pass *pass);

/* Loads a table from the cache or the file into the pool. Returns -EXFULL if it does not fit. */
int pass_load_table(struct sync_pass *pass, const struct needed_file *needed);
void pass_load_vdso(struct sync_pass *pass);

/* Writes the file's functions to the cache, unless they are there. */
int pass_cache_symbols(struct sync_pass *pass, const struct needed_file *needed);

/* Does the same for the vDSO, for libperfpin, which parses no ELF file. */
void pass_cache_vdso(struct sync_pass *pass);

/* Adds to the cache the names of the containers and pods that the scope's reader knows. */
int pass_cache_containers(struct sync_pass *pass, const struct sync_scope *scope);

/* Adds the files that have not failed to the map of synced files. */
void pass_record_files(struct sync_pass *pass);
