// SPDX-License-Identifier: MIT
#include "sync/needed_files.h"

#include "base/host.h"
#include "reader/exits.h"
#include "reader/reader.h"
#include "reader/threads.h"
#include "symbols/jit_copy.h"

/* The most libraries to look for at once. A file can name any number. */
#define MAX_NEEDS 65536

/* A guess counts as used this long before the file that needs it, so it evicts nothing in use. */
#define GUESS_AGE_NS (60 * NSEC_PER_SEC)

/* The state of a walk over the profile. */
struct profile_walk {
	struct needed_files *files;
	__u32 *pids; /* the processes to scan afterwards */
	size_t pid_count;
	struct dict seen_pids;
};

static void release_file(void *needed)
{
	free(((struct needed_file *)needed)->cgroup);
}

static void release_needs(struct needed_files *files)
{
	while (files->need_count)
		free(files->needs[--files->need_count].line);
	free(TAKE_PTR(files->needs));
}

void needed_files_release(struct needed_files *files)
{
	release_needs(files);
	dict_clear(&files->by_id, release_file);
	free(files->all);
}

static struct needed_file *get_file(struct needed_files *files, const struct perfpin_file *file)
{
	const size_t size = strlen(file->path) + 1;
	struct needed_file *needed;
	bool created;

	if (grow_array(&files->all, files->count, sizeof(struct needed_file *)))
		return NULL;
	needed = dict_get(&files->by_id, &file->id, sizeof(file->id), sizeof(*needed) + size,
			  &created);
	if (needed && created) {
		*needed = (struct needed_file){ .file = { .id = file->id, .path = needed->path },
						.is_guess = true,
						.symbols = files->symbols };
		memcpy(needed->path, file->path, size);
		files->all[files->count++] = needed;
	}
	return needed;
}

static int add_file(struct needed_files *files, const struct perfpin_file *file,
		    const struct file_use *use, const char *cgroup)
{
	struct needed_file *needed = get_file(files, file);

	if (!needed)
		return -ENOMEM;
	needed->is_guess &= use->is_guess;
	needed->used_ns = MAX(needed->used_ns, use->time_ns);
	needed->attributes = needed->attributes ?: use->attributes;
	if (!needed->cgroup && cgroup)
		needed->cgroup = strdup(cgroup);
	if (!needed->file.build_id && file->build_id) {
		needed->image = *file_image(file);
		needed->file.build_id = needed->image.build_id;
	}
	/* Keep the first processes, which are likeliest to be alive: running ones are added first. */
	for_each_row(process, needed->processes) {
		if (!process->pid)
			*process =
				(struct file_process){ .pid = use->pid, .start_ns = use->start_ns };
		if (process->pid == use->pid)
			break;
	}
	return 0;
}

void needed_files_note_stall(struct needed_files *files, const char *path)
{
	if (!files->stalled_path[0])
		snprintf(files->stalled_path, sizeof(files->stalled_path), "%s", path);
}

static int add_scanned(const struct scanned_file *file, const char *path, void *files)
{
	if (!file->is_stalled)
		return add_file(files, &(struct perfpin_file){ .id = file->id, .path = path },
				&file->use, NULL);
	if (!file->use.is_guess)
		needed_files_note_stall(files, path);
	return 0;
}

static int note_process(struct profile_walk *walk, __u32 pid)
{
	bool created;

	if (!dict_get(&walk->seen_pids, &pid, sizeof(pid), 0, &created) ||
	    grow_array(&walk->pids, walk->pid_count, sizeof(pid)))
		return -ENOMEM;
	if (created)
		walk->pids[walk->pid_count++] = pid;
	return 0;
}

static int add_entry(const struct perfpin_entry *entry, void *context)
{
	const struct file_use use = { .time_ns = entry->time_ns,
				      .pid = entry->pid,
				      .start_ns = entry->process_start_ns };
	const struct perfpin_file *last = entry->executable;
	struct profile_walk *walk = context;
	int err = last ? add_file(walk->files, last, &use, entry->cgroup) : 0;

	for (__u32 i = 0; !err && i < entry->user.depth; i++) {
		const struct perfpin_file *file = entry->user.frames[i].file;

		if (file && file != last)
			err = add_file(walk->files, last = file, &use, entry->cgroup);
	}
	/* A runtime can map its code from a file that is not ELF, and name it in its perf map. */
	if (!err && entry->user.end == PERFPIN_END_GUESSED && entry->user.depth) {
		const struct jit_process process = { .pid = entry->pid,
						     .start_ns = entry->process_start_ns };
		const struct perfpin_file anon = { .id = jit_file_id(&process), .path = "[anon]" };

		err = add_file(walk->files, &anon, &use, entry->cgroup);
	}
	/* The files of the missing frames are among those that the process has mapped. */
	if (!err && stack_lacks_table(&entry->user) && in_host_pid_namespace())
		err = note_process(walk, entry->pid);
	return err;
}

static void release_walk(struct profile_walk *walk)
{
	free(walk->pids);
	dict_clear(&walk->seen_pids, NULL);
}

static int add_profile(struct needed_files *files, const struct sync_scope *scope, __u64 since_ns)
{
	struct perfpin_reader *reader = scope->reader;
	AUTO(release_walk) struct profile_walk walk = { .files = files };
	int err = 0;

	for (int store = 0; !err && store < STORES; store++) {
		struct perfpin_reader *rings = reader_store(reader, store);

		if (rings)
			err = perfpin_reader_counts(rings, since_ns, UINT64_MAX, add_entry, &walk);
		if (rings && !err && store == PERFPIN_STORE_EXITS)
			err = reader_exit_mappings(rings, since_ns, add_entry, &walk);
	}
	/* The other files are needed even if the threads cannot be listed. */
	if (!err && scope->waiting && reader_open_waits(reader, add_entry, &walk) == -ENOMEM)
		err = -ENOMEM;
	if (err || !walk.pid_count)
		return err;
	return scan_files(&(struct scan_request){ .pids = walk.pids, .pid_count = walk.pid_count },
			  add_scanned, files);
}

int needed_files_find(struct needed_files *files, const struct perfpin_meta *meta,
		      const struct sync_scope *scope)
{
	const struct scan_request request = {
		.command = scope->command,
		.running_in = scope->running && !scope->pid ? &meta->config : NULL,
		.pids = &scope->pid,
		.pid_count = scope->running && scope->pid,
	};
	int err;

	files->symbols = scope->symbols;
	err = scope->command || scope->running ? scan_files(&request, add_scanned, files) : 0;
	if (err || !scope->reader)
		return err;
	return add_profile(files, scope, rounddown(scope->since_ns, meta->config.window_ns));
}

int needed_files_note_library(struct needed_files *files, const struct needed_file *by,
			      const char *line)
{
	struct library_need need = { .origin = by->path,
				     .used_ns = MAX(by->used_ns, GUESS_AGE_NS + 1) - GUESS_AGE_NS };

	if (files->need_count >= MAX_NEEDS ||
	    grow_array(&files->needs, files->need_count, sizeof(need)))
		return -ENOMEM;
	need.line = strdup(line);
	if (!need.line)
		return -ENOMEM;
	files->needs[files->need_count++] = need;
	return 0;
}

int needed_files_find_libraries(struct needed_files *files)
{
	const struct scan_request request = { .needs = files->needs,
					      .need_count = files->need_count };
	int err = files->need_count ? scan_files(&request, add_scanned, files) : 0;

	release_needs(files);
	return err;
}
