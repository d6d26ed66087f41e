// SPDX-License-Identifier: MIT
/* Giving the sampler a file's unwind table. */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "config/layout.h"
#include "elf/unwind.h"
#include "symbols/cache.h"
#include "symbols/jit.h"
#include "sync/indexing.h"
#include "sync/pass.h"

static int add_table(struct round *round, const struct perfpin_file_id *id, struct table table,
		     const __u64 *words, __u64 used_ns)
{
	AUTO(upkeep_unlock) const struct upkeep *held = upkeep_lock(round->upkeep);
	int err = pool_add(&round->upkeep->pool, id, table, words, used_ns);

	return err == -ENOSPC ? -EXFULL : err;
}

/* The sampler checks every index, so a wrong table can only cut stacks. -ESTALE if it is none. */
static int load_table(struct round *round, const struct wanted *wanted, FILE *file)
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
	err = add_table(round, &wanted->file.id, header.table, words, wanted->used_ns);
	while (fgets(line, sizeof(line), file) && !wanted_add_need(&round->files, wanted, line))
		;
	return err;
}

int round_sync_table(struct round *round, const struct wanted *wanted)
{
	AUTO(replacement_discard) struct replacement out = {};
	AUTO(close_file) FILE *file = NULL;
	char name[sizeof(struct file_key) + sizeof(UNWIND_SUFFIX)], path[PATH_MAX];
	int err;

	if (is_anon(&wanted->file) ||
	    pool_touch(&round->upkeep->pool, &wanted->file.id, wanted->used_ns))
		return 0;
	snprintf(name, sizeof(name), "%s" UNWIND_SUFFIX, file_key(&wanted->file.id).text);
	if (*round->directory && cache_touch(round->directory, name) &&
	    !format_path(path, "%s/%s", round->directory, name))
		file = fopen(path, "re");
	err = file ? load_table(round, wanted, file) : -ESTALE;
	if (err != -ESTALE)
		return err;

	/* By way of memory, so that a full disk costs only the next monitor's time. */
	close_file(&file);
	file = fdopen(memfd_create("unwind", MFD_CLOEXEC), "w+");
	err = file ? index_unwind_table(wanted, file) : negative_errno();
	if (err)
		return err;
	if (*round->directory && !cache_begin(round->directory, name, &out) &&
	    sendfile(fileno(out.file), fileno(file), &(off_t){ 0 }, ftell(file)) == ftell(file) &&
	    !fseek(out.file, 0, SEEK_END))
		round->has_added |= !replacement_commit(&out);
	return load_table(round, wanted, file);
}

/* It is the kernel's own, so no child has to read it. */
void round_sync_vdso(struct round *round)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(rows_release) struct rows rows = { &file };
	const struct perfpin_file_id id = {};
	AUTO(free_ptr) __u64 *words = NULL;
	struct table table;

	if (!pool_touch(&round->upkeep->pool, &id, UINT64_MAX) && !elf_file_open_vdso(&file) &&
	    !rows_read(&rows) && !rows_pack(&rows, &table, &words))
		add_table(round, &id, table, words, UINT64_MAX);
}
