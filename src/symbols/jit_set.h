/* SPDX-License-Identifier: MIT */
/* The JIT processes that a reader has met, kept up to date from their files and from the cache. */
#pragma once

#include "base/dict.h"
#include "symbols/host_files.h"

/* A zeroed struct is empty. Both dicts map a pid and a start time to a struct jit_set_member *. */
struct jit_set {
	struct dict recent; /* asked for since the last jit_set_trim() */
	struct dict older;
	struct jit_set_member *last;
};

struct jit_request {
	struct perfpin_reader *reader;
	const struct perfpin_entry *entry;
	bool is_anonymous; /* whether the frame has no file, which shows that there is a JIT */
	const struct host_files *files; /* or NULL to read only the copy in the cache */
};

/* Returns NULL when out of memory. The process is valid until the next call. */
const struct jit_process *jit_set_get(struct jit_set *set, const struct jit_request *request);

/* Forgets the processes that have not been asked for since the last call. */
void jit_set_trim(struct jit_set *set);
void jit_set_clear(struct jit_set *set);
