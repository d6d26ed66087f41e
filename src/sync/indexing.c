// SPDX-License-Identifier: MIT
#include "sync/indexing.h"

#include <sys/stat.h>

#include "base/child.h"
#include "base/watchdog.h"
#include "elf/unwind.h"
#include "features/probes.h"
#include "reader/symbols.h"
#include "runtimes/label_source.h"
#include "runtimes/runtimes.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "symbols/jit_copy.h"
#include "symbols/symtab_file.h"
#include "sync/probe_file.h"

/* The child exits when its job is done, which releases everything. */
struct job {
	const struct needed_file *needed;
	FILE *out;
	const char *directory; /* of the cache, for a JIT */
	int root;
	struct perfpin_file_id id; /* with the size of the file that was found */
	__s64 ctime_ns;		   /* of that file, when it was found */
};

static int find_binary(struct job *job)
{
	const struct needed_file *needed = job->needed;
	struct binary_search search = { .file = &needed->file,
					.cgroup = needed->cgroup,
					.read_id = probe_file_read_id };

	for_each_row(process, needed->processes) {
		int fd;

		if (!process->pid && process != needed->processes)
			break;
		search.pid = process->pid;
		search.start_ns = process->start_ns;
		fd = binary_locate(&search, &job->root);
		if (fd >= 0 || fd == -ETIMEDOUT)
			return fd;
		search.cgroup = NULL;
	}
	return needed->is_guess ? -ENOENT : binary_locate_elsewhere(&search, needed->symbols);
}

static struct debug_search debug_search_of(const struct job *job)
{
	return (struct debug_search){ .path = job->needed->path,
				      .root = job->root,
				      .directories = job->needed->symbols };
}

/* Telling whether another build of the file will do means parsing it, so this is unprivileged. */
static int open_unstripped_copy(struct job *job)
{
	const struct debug_search search = debug_search_of(job);
	const int fd = debug_open_copy(&search, &job->needed->image);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status))
		job->id.size = status.st_size;
	return fd;
}

/* The child also finds the file, because a path can lead into a stalled file system. */
static int open_and_drop_privileges(struct job *job)
{
	int fd = find_binary(job), err;

	if (fd < 0 && (fd != -ENOENT || !job->needed->symbols.count))
		return fd;
	job->id = job->needed->file.id;
	job->ctime_ns = binary_ctime_ns(fd);
	close(probe_lookup_program());
	err = child_drop_privileges();
	if (err || fd >= 0)
		return err ? err : fd;
	fd = open_unstripped_copy(job);
	job->ctime_ns = binary_ctime_ns(fd);
	return fd;
}

static int finish(FILE *out)
{
	return fflush(out) || ferror(out) ? negative_errno() : 0;
}

/* A file that is not ELF gets an empty table, so that it is not tried again. */
static int write_unwind_table(void *context)
{
	struct unwind_header header = { .magic = UNWIND_MAGIC };
	struct elf_file file = NO_ELF_FILE;
	struct rows rows = { .file = &file };
	struct job *job = context;
	int fd = open_and_drop_privileges(job), err;
	struct runtime_descriptor runtime = {};
	struct label_source labels = {};
	size_t own_words, label_words = 0, runtime_words = 0;
	__u64 *words = NULL;

	if (fd < 0)
		return fd;
	err = elf_file_open(dup(fd), &file) ? 0 : rows_read(&rows);
	if (err)
		return err;
	err = rows_pack(&rows, &header.table, &words);
	if (err)
		return err;
	if (header.table.rows && runtime_describe(&file, &runtime))
		runtime_words = RUNTIME_WORDS;
	if (header.table.rows && label_source_describe(&file, &labels))
		label_words = sizeof(labels) / sizeof(*words);
	own_words = header.table.words;
	header.table.words += label_words + runtime_words;
	fwrite(&header, sizeof(header), 1, job->out);
	fwrite(words, sizeof(*words), own_words, job->out);
	fwrite(&labels, sizeof(*words), label_words, job->out);
	fwrite(&runtime, sizeof(*words), runtime_words, job->out);
	if (file.elf) {
		elf_write_needs(&file, job->out);
		runtime_write_needs(&file, job->out);
	}
	return binary_is_unchanged(fd, &job->id, job->ctime_ns) ? finish(job->out) : -ESTALE;
}

static int write_functions(void *context)
{
	struct job *job = context;
	const struct perfpin_file *file = &job->needed->file;
	int fd = open_and_drop_privileges(job), err;
	const struct debug_search search = debug_search_of(job);
	struct symtab symtab = {};

	if (fd < 0)
		return fd;
	err = binary_read_functions(dup(fd), &job->id, &symtab);
	if (!err)
		err = debug_add_functions(&search, fd, &symtab);
	if (!binary_is_unchanged(fd, &job->id, job->ctime_ns))
		return -ESTALE;
	if (err && err != -ENOEXEC)
		return err;
	table_write(job->out, file_key(&file->id).text, &symtab);
	return finish(job->out);
}

static int write_jit_functions(void *context)
{
	const struct job *job = context;
	int err;

	/* The path of the perf map is not known here, so the process stands for it. */
	if (!watchdog_may_access(file_key(&job->needed->file.id).text, PERFPIN_ANON_DEVICE))
		return -ETIMEDOUT;
	err = jit_copy_update(&job->needed->file, job->directory, child_drop_privileges, job->out);
	return err ? err : finish(job->out);
}

static int run(int (*work)(void *context), struct job *job, int program)
{
	const int keep[] = { fileno(job->out), program };
	int err = watchdog_run(work, job, keep, ARRAY_SIZE(keep));

	fseek(job->out, 0, SEEK_END);
	return err;
}

static int run_on_binary(int (*work)(void *context), const struct needed_file *needed, FILE *out)
{
	struct job job = { .needed = needed, .out = out, .root = -1 };

	if (!watchdog_may_access(needed->path, needed->file.id.device))
		return -ETIMEDOUT;
	return run(work, &job, probe_lookup_program());
}

int index_unwind_table(const struct needed_file *needed, FILE *out)
{
	return run_on_binary(write_unwind_table, needed, out);
}

int index_functions(const struct needed_file *needed, FILE *out)
{
	return run_on_binary(write_functions, needed, out);
}

int index_jit_functions(const struct needed_file *needed, const char *directory, FILE *out)
{
	struct job job = { .needed = needed, .out = out, .directory = directory };

	return run(write_jit_functions, &job, -1);
}
