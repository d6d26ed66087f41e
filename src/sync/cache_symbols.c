// SPDX-License-Identifier: MIT
/* Keeping a file's functions for readers that cannot open it. */
#include <sys/stat.h>

#include "symbols/cache.h"
#include "symbols/jit.h"
#include "symbols/symtab_file.h"
#include "sync/indexing.h"
#include "sync/pass.h"

static bool jit_copy_is_fresh(const struct round *round, const struct wanted *wanted,
			      const char *name)
{
	AUTO(close_fd) int map = jit_open(&wanted->file), copy = cache_open(round->directory, name);
	struct stat of_map, of_copy;

	return fstat(map, &of_map) ||
	       (!fstat(copy, &of_copy) && of_copy.st_mtime > of_map.st_mtime);
}

int round_sync_functions(struct round *round, const struct wanted *wanted)
{
	AUTO(replacement_discard) struct replacement out = {};
	const struct file_key key = file_key(&wanted->file.id);
	__u64 size;
	/* A loss of power can leave it empty. */
	bool is_cached = cache_touch(round->directory, key.text) &&
			 !table_read_size(cache_open(round->directory, key.text), key.text, &size);
	int err;

	if (is_anon(&wanted->file) ? is_cached && jit_copy_is_fresh(round, wanted, key.text) :
				     is_cached || wanted->is_guess)
		return 0;
	err = cache_begin(round->directory, key.text, &out) ?: index_functions(wanted, out.file);
	round->has_added |= !err;
	return err ?: replacement_commit(&out);
}
