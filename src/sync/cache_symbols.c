// SPDX-License-Identifier: MIT
/* Caches a file's functions for readers that cannot open it. */
#include "symbols/cache.h"
#include "symbols/host_files.h"
#include "symbols/jit_copy.h"
#include "symbols/symtab_file.h"
#include "sync/indexing.h"
#include "sync/pass.h"

/* This reads the header too: a power failure can leave the cached file empty. */
static bool is_cached(const char *directory, const char *key)
{
	__u64 size;

	return cache_touch(directory, key) &&
	       !table_read_size(cache_open(directory, key), key, &size);
}

void pass_cache_vdso(struct sync_pass *pass)
{
	const struct perfpin_file_id id = vdso_file_id(pass->meta->boot_id);
	const struct file_key key = file_key(&id);
	AUTO(symtab_clear) struct symtab symtab = {};

	if (!is_cached(pass->directory, key.text) && !host_files->read_vdso(&symtab))
		cache_save(pass->directory, key.text, key.text, &symtab);
}

int pass_cache_symbols(struct sync_pass *pass, const struct needed_file *needed)
{
	AUTO(replacement_discard) struct replacement out = {};
	const struct file_key key = file_key(&needed->file.id);
	const bool is_jit = is_anon(&needed->file);
	int err;

	/* A JIT's symbols keep changing, and only the child can tell whether they have. */
	if ((is_cached(pass->directory, key.text) || needed->is_guess) && !is_jit)
		return 0;
	err = cache_begin(pass->directory, key.text, &out);
	if (err)
		return err;
	if (is_jit)
		err = index_jit_functions(needed, pass->directory, out.file);
	else
		err = index_functions(needed, out.file);
	if (err)
		return err == -EALREADY ? 0 : err;
	pass->has_added = true;
	return replacement_commit(&out);
}
