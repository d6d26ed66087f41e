// SPDX-License-Identifier: MIT
#include "loader/binaries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/log.h"
#include "reader/reader.h"
#include "symbols/binary.h"
#include "symbols/cache.h"
#include "symbols/table.h"

/* Processes to look through for a file that is not at its path. */
#define ATTEMPTS 4

struct sweep {
	struct dict files; /* struct perfpin_file * -> struct progress */
	char directory[PATH_MAX];
	bool added;
};

struct progress {
	__u32 attempts;
	__u32 last_pid;
};

struct job {
	const struct perfpin_file *file;
	const struct perfpin_entry *entry;
	FILE *out;
};

/* Finding it too is the child's work: a path can lead into a file system that never answers. */
static int index_in_child(void *context)
{
	const struct job *job = context;
	int fd = binary_find(job->file, job->entry->pid, job->entry->cgroup);
	struct symtab symtab = {};
	int err = fd < 0 ? -ENOENT : child_drop_privileges();

	err = err ?: binary_read_functions(fd, &job->file->id, &symtab);
	/* An empty table saves trying again. */
	if (err && err != -ENOEXEC)
		return err;
	table_write(job->out, file_key(&job->file->id).text, &symtab);
	return fflush(job->out) || ferror(job->out) ? negative_errno() : 0;
}

static int cache_file(struct sweep *sweep, const struct perfpin_file *file,
		      const struct perfpin_entry *entry)
{
	AUTO(replacement_discard) struct replacement out = {};
	char path[PATH_MAX];
	int err = format_path(path, "%s/%s", sweep->directory, file_key(&file->id).text);

	/* The time says that it is still in use. */
	if (err || utimensat(AT_FDCWD, path, NULL, 0) == 0)
		return err;
	err = replacement_open(&out, path);
	if (err)
		return err;
	/* The directory decides who reads. */
	fchmod(fileno(out.file), 0644);
	err = child_run(index_in_child, &(struct job){ file, entry, out.file }, fileno(out.file));
	if (err)
		return err;
	fseek(out.file, 0, SEEK_END);
	sweep->added = true;
	return replacement_commit(&out);
}

static int sync_entry(const struct perfpin_entry *entry, void *context)
{
	const struct perfpin_file *last = NULL;
	struct sweep *sweep = context;

	for (__u32 i = 0; i < entry->user.depth; i++) {
		const struct perfpin_file *file = entry->user.frames[i].file;
		struct progress *progress;
		int err;

		if (!file || file == last)
			continue;
		last = file;
		progress = dict_get(&sweep->files, &file, sizeof(const struct perfpin_file *),
				    sizeof(*progress), NULL);
		if (!progress)
			return -ENOMEM;
		if (progress->attempts == ATTEMPTS || progress->last_pid == entry->pid)
			continue;
		err = cache_file(sweep, file, entry);
		if (err == -ENOSPC || err == -EROFS || err == -EDQUOT)
			return err;
		if (err && err != -ENOENT)
			log_warning("cannot read the functions of %s (%s)", file->path,
				    err == -ESTALE ? "it is changing" : strerror(-err));
		*progress = (struct progress){ err == -ENOENT ? progress->attempts + 1 : ATTEMPTS,
					       entry->pid };
	}
	return 0;
}

void binaries_sync(struct perfpin_reader *reader, __u64 since_ns)
{
	const struct perfpin_meta *meta = perfpin_reader_meta(reader);
	const char *cache = cache_choose(reader->cache, meta->cache);
	struct sweep sweep = {};
	int err = cache_create(cache, meta->config.readers, sweep.directory);

	err = err   ?:
		      perfpin_reader_counts(reader, rounddown(since_ns, meta->config.window_ns),
					    UINT64_MAX, sync_entry, &sweep);
	if (err)
		log_warning("cannot keep symbols in %s (%s); run 'perfpin upgrade %s --cache DIR'",
			    cache, strerror(-err), meta->name);
	if (sweep.added)
		cache_trim(sweep.directory, CACHE_LIMIT);
	dict_clear(&sweep.files, NULL);
}
