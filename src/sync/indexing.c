// SPDX-License-Identifier: MIT
#include "sync/indexing.h"

#include "base/child.h"
#include "elf/unwind.h"
#include "reader/symbols.h"
#include "symbols/binary.h"
#include "symbols/jit.h"
#include "symbols/symtab_file.h"

/* The child ends when its job is done, which releases everything. */
struct job {
	const struct needed_file *needed;
	FILE *out;
	int root;
};

/* Finding it too is the child's work: a path can lead into a file system that never answers. */
static int open_and_drop_privileges(struct job *job)
{
	const struct needed_file *needed = job->needed;
	int fd = is_anon(&needed->file) ? jit_open(&needed->file) : -ENOENT;

	for_each_row(pid, needed->pids)
		if (fd < 0 && !is_anon(&needed->file) && (*pid || pid == needed->pids))
			fd = binary_find(&needed->file, *pid,
					 pid == needed->pids ? needed->cgroup : NULL, &job->root);
	return fd < 0 ? -ENOENT : child_drop_privileges() ?: fd;
}

static int finish(FILE *out)
{
	return fflush(out) || ferror(out) ? negative_errno() : 0;
}

/* What is no ELF file gets an empty table, which saves trying again. */
static int write_unwind_table(void *context)
{
	struct unwind_header header = { UNWIND_MAGIC };
	struct elf_file file = NO_ELF_FILE;
	struct rows rows = { &file };
	struct job *job = context;
	int fd = open_and_drop_privileges(job), err;
	__u64 *words = NULL;

	if (fd < 0)
		return fd;
	err = elf_file_open(dup(fd), &file) ? 0 : rows_read(&rows);
	err = err ?: rows_pack(&rows, &header.table, &words);
	if (err)
		return err;
	fwrite(&header, sizeof(header), 1, job->out);
	fwrite(words, sizeof(*words), header.table.words, job->out);
	if (file.elf)
		elf_write_needs(&file, job->out);
	return binary_is_still(fd, &job->needed->file.id) ? finish(job->out) : -ESTALE;
}

static int write_functions(void *context)
{
	struct job *job = context;
	const struct perfpin_file *file = &job->needed->file;
	int fd = open_and_drop_privileges(job);
	struct symtab symtab = {};
	int err = is_anon(file) ? jit_read_functions(fd, &symtab) :
				  binary_read_functions(fd, &file->id, &symtab);

	err = err   ?:
		      binary_add_debug_functions(&(struct debug_search){ file->path, job->root },
						 &symtab);
	if (err && err != -ENOEXEC)
		return err;
	table_write(job->out, file_key(&file->id).text, &symtab);
	return finish(job->out);
}

static int run(int (*work)(void *context), const struct needed_file *needed, FILE *out)
{
	int err = child_run(work, &(struct job){ needed, out, -1 }, fileno(out));

	fseek(out, 0, SEEK_END);
	return err;
}

int index_unwind_table(const struct needed_file *needed, FILE *out)
{
	return run(write_unwind_table, needed, out);
}

int index_functions(const struct needed_file *needed, FILE *out)
{
	return run(write_functions, needed, out);
}
