// SPDX-License-Identifier: MIT
/* Caches a file's functions for readers that cannot open it. */
#include <sys/stat.h>

#include "symbols/cache.h"
#include "symbols/jit.h"
#include "symbols/symtab_file.h"
#include "sync/indexing.h"
#include "sync/pass.h"

static bool jit_copy_is_fresh(const struct sync_pass *pass, const struct needed_file *needed,
			      const char *name)
{
	AUTO(close_fd) int map = jit_open(&needed->file), copy = cache_open(pass->directory, name);
	struct stat of_map, of_copy;

	return fstat(map, &of_map) ||
	       (!fstat(copy, &of_copy) && of_copy.st_mtime > of_map.st_mtime);
}

int pass_cache_symbols(struct sync_pass *pass, const struct needed_file *needed)
{
	AUTO(replacement_discard) struct replacement out = {};
	const struct file_key key = file_key(&needed->file.id);
	__u64 size;
	/* Read the header too: a power failure can leave the cached file empty. */
	bool is_cached = cache_touch(pass->directory, key.text) &&
			 !table_read_size(cache_open(pass->directory, key.text), key.text, &size);
	int err;

	if (is_anon(&needed->file) ? is_cached && jit_copy_is_fresh(pass, needed, key.text) :
				     is_cached || needed->is_guess)
		return 0;
	err = cache_begin(pass->directory, key.text, &out);
	if (err)
		return err;
	err = index_functions(needed, out.file);
	if (err)
		return err;
	pass->has_added = true;
	return replacement_commit(&out);
}
