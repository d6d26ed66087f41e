// SPDX-License-Identifier: MIT
#include "symbols/host_files.h"

#include "elf/functions.h"
#include "reader/reader.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

/* The sampled file, and the root directory of the process that it was found through. */
struct opened_file {
	int fd;
	int root;
};

static void close_opened_file(struct opened_file *opened)
{
	close_fd(&opened->fd);
	close_fd(&opened->root);
}

/* entry may be NULL. */
static void open_sampled_file(const struct perfpin_file *file, const struct perfpin_entry *entry,
			      struct opened_file *ret)
{
	struct binary_search search = { .file = file };

	if (entry) {
		search.pid = entry->pid;
		search.start_ns = entry->process_start_ns;
		search.cgroup = entry->cgroup;
	}
	ret->fd = binary_locate(&search, &ret->root);
}

static struct debug_search search_for(const struct names *names, const struct perfpin_file *file,
				      const struct opened_file *opened)
{
	return (struct debug_search){
		.path = file->path,
		.root = opened->root,
		.directories = names->symbol_options.directories,
		.may_download = true,
		.wants_copy = opened->fd < 0,
	};
}

static int add_functions(const struct names *names, const struct perfpin_file *file,
			 const struct perfpin_entry *entry, int err, struct symtab *symtab)
{
	AUTO(close_opened_file) struct opened_file opened = { .fd = -1, .root = -1 };
	const bool has_places_to_look =
		names->symbol_options.directories.count || debuginfod_is_wanted();
	struct debug_search search;

	/* Unless asked to look, a report of a snapshot is the same on every machine. */
	if (reader_snapshot(names->reader) && !has_places_to_look)
		return 0;
	if (err || (has_places_to_look && !symtab->image.has_symtab))
		open_sampled_file(file, entry, &opened);
	if (err)
		err = binary_read_functions(opened.fd < 0 ? opened.fd : dup(opened.fd), &file->id,
					    symtab);
	if (err)
		close_fd(&opened.fd);
	search = search_for(names, file, &opened);
	search.wants_copy &= !symtab->count;
	/* Builds that differ only in the names of static functions can have the same build id. */
	search.path_has_changed = err == -ESTALE || opened.fd == -ESTALE;
	if (debug_add_functions(&search, opened.fd, symtab))
		return -ENOMEM;
	return symtab->count ? 0 : err;
}

static void open_lines(struct names *names, const struct perfpin_file *file,
		       const struct perfpin_entry *entry, const struct image *image,
		       struct lines **ret)
{
	AUTO(close_opened_file) struct opened_file opened = { .fd = -1, .root = -1 };
	enum symbol_problem problem = PROBLEM_LINES_STRIPPED;
	struct debug_search search;
	int err;

	open_sampled_file(file, entry, &opened);
	search = search_for(names, file, &opened);
	err = debug_open_lines(&search, opened.fd, image, ret);
	if (err == -ENOLINK)
		problem = PROBLEM_LINES_NO_ALT_FILE;
	else if (opened.fd < 0 && err == -ENOENT)
		problem = PROBLEM_LINES_UNREADABLE;
	if (err && !names->symbol_options.lines_are_optional)
		problems_note(&names->problems, problem, file->path, err);
}

static int read_vdso(struct symtab *ret)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	int err = elf_file_open_vdso(&file);

	if (err)
		return err;
	elf_add_functions(&file, ret);
	symtab_sort(ret);
	return 0;
}

static bool read_jit(struct jit_process *process, enum jit_scan scan, bool *has_read_mappings)
{
	AUTO(jit_files_close) struct jit_files files = NO_JIT_FILES;
	const bool has_files = jit_process_open(process, scan, &files);

	*has_read_mappings |= files.has_read_mappings;
	if (has_files && jit_process_read(process, &files))
		jit_process_clear(process);
	return has_files;
}

const struct host_files *const host_files = &(const struct host_files){
	.add_functions = add_functions,
	.open_lines = open_lines,
	.find_lines = lines_find,
	.close_lines = lines_close,
	.read_vdso = read_vdso,
	.read_jit = read_jit,
	.demangle = symbol_demangle,
};
