// SPDX-License-Identifier: MIT
/* Loads files' unwind tables into the sampler's pool. */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "config/layout.h"
#include "elf/unwind.h"
#include "symbols/cache.h"
#include "symbols/jit_copy.h"
#include "sync/indexing.h"
#include "sync/pass.h"

static int add_table(struct sync_pass *pass, const struct perfpin_file_id *id,
		     struct unwind_table table, const __u64 *words, __u64 used_ns)
{
	AUTO(sync_state_unlock) const struct sync_state *held = sync_state_lock(pass->sync_state);
	int err = pool_add(&pass->sync_state->pool, id, table, words, used_ns);

	return err == -ENOSPC ? -EXFULL : err;
}

/*
 * Returns -ESTALE if the file is not a table. Its rows are not checked: the sampler checks every
 * index, so a wrong table can only cut stacks off.
 */
static int load_table(struct sync_pass *pass, const struct needed_file *needed, FILE *file)
{
	AUTO(free_ptr) __u64 *words = NULL;
	struct unwind_header header;
	char line[2 * PATH_MAX];
	int err;

	rewind(file);
	if (!fread(&header, sizeof(header), 1, file) ||
	    strncmp(header.magic, UNWIND_MAGIC, sizeof(header.magic)) != 0 ||
	    header.table.words > MAX_POOL / sizeof(*words) || header.table.rows >= 1 << ROW_BITS ||
	    TABLE_RULES(header.table.rows) > header.table.words)
		return -ESTALE;
	words = malloc((header.table.words + 1) * sizeof(*words));
	if (!words || fread(words, sizeof(*words), header.table.words, file) != header.table.words)
		return words ? -ESTALE : -ENOMEM;
	err = add_table(pass, &needed->file.id, header.table, words, needed->used_ns);
	while (fgets(line, sizeof(line), file) &&
	       !needed_files_note_library(&pass->files, needed, line))
		;
	return err;
}

int pass_load_table(struct sync_pass *pass, const struct needed_file *needed)
{
	AUTO(replacement_discard) struct replacement out = {};
	AUTO(close_file) FILE *file = NULL;
	char name[sizeof(struct file_key) + 32], path[PATH_MAX];
	int err;

	if (is_anon(&needed->file) ||
	    pool_touch(&pass->sync_state->pool, &needed->file.id, needed->used_ns))
		return 0;
	snprintf(name, sizeof(name), "%s.unwind-%d", file_key(&needed->file.id).text,
		 UNWIND_GENERATOR_VERSION);
	if (*pass->directory && cache_touch(pass->directory, name) &&
	    !format_path(path, "%s/%s", pass->directory, name))
		file = fopen(path, "re");
	err = file ? load_table(pass, needed, file) : -ESTALE;
	if (err != -ESTALE)
		return err;

	/* Generate it in memory, so that it can be loaded even if the cache's disk is full. */
	close_file(&file);
	file = fdopen(memfd_create("unwind", MFD_CLOEXEC), "w+");
	err = file ? index_unwind_table(needed, file) : negative_errno();
	if (err)
		return err;
	if (*pass->directory && !cache_begin(pass->directory, name, &out) &&
	    sendfile(fileno(out.file), fileno(file), &(off_t){ 0 }, ftell(file)) == ftell(file) &&
	    !fseek(out.file, 0, SEEK_END))
		pass->has_added |= !replacement_commit(&out);
	return load_table(pass, needed, file);
}

void pass_check_generator(struct sync_pass *pass)
{
	AUTO(sync_state_unlock) const struct sync_state *held = sync_state_lock(pass->sync_state);

	pool_set_generator(&pass->sync_state->pool, UNWIND_GENERATOR_VERSION);
}

/* The vDSO comes from the kernel, so it is safe to parse without a child. */
void pass_load_vdso(struct sync_pass *pass)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(rows_release) struct rows rows = { .file = &file };
	const struct perfpin_file_id id = {};
	AUTO(free_ptr) __u64 *words = NULL;
	struct unwind_table table;

	if (!pool_touch(&pass->sync_state->pool, &id, UINT64_MAX) && !elf_file_open_vdso(&file) &&
	    !rows_read(&rows) && !rows_pack(&rows, &table, &words))
		add_table(pass, &id, table, words, UINT64_MAX);
}
