// SPDX-License-Identifier: MIT
#include "sync/needed_files.h"

#include "base/cgroups.h"
#include "base/host.h"
#include "features/probes.h"
#include "reader/reader.h"
#include "symbols/binary.h"

#ifdef __x86_64__
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif

#define LIBRARY_PATH \
	"/usr/local/lib:/usr/lib/" TRIPLET ":/lib/" TRIPLET ":/usr/lib64:/lib64:/usr/lib:/lib"

/* Paths to try in one round. A file can name any number of others, and of places to look. */
#define MAX_GUESSES 65536

/* A guess counts as used this long before the file that needs it, so as to evict nothing in use. */
#define GUESS_AGE_NS (60 * NSEC_PER_SEC)

struct witness {
	struct needed_files *files;
	__u32 pid;
	const char *cgroup;
	__u64 time_ns;
	bool is_guess;
};

static void release_needed_file(void *needed)
{
	free(((struct needed_file *)needed)->cgroup);
}

void needed_files_release(struct needed_files *files)
{
	dict_clear(&files->by_id, release_needed_file);
	dict_clear(&files->seen, NULL);
	free(files->all);
}

static bool is_new(struct needed_files *files, const void *key, size_t size)
{
	bool created = false;

	return dict_get(&files->seen, key, size, 0, &created) && created;
}

static int add_file(const struct witness *witness, const struct perfpin_file *file)
{
	struct needed_files *files = witness->files;
	size_t size = strlen(file->path) + 1;
	bool created;
	struct needed_file *needed = dict_get(&files->by_id, &file->id, sizeof(file->id),
					      sizeof(*needed) + size, &created);

	if (!needed ||
	    (created && grow_array(&files->all, files->count, sizeof(struct needed_file *))))
		return -ENOMEM;
	if (created) {
		*needed = (struct needed_file){ { file->id, needed->path }, .is_guess = true };
		memcpy(needed->path, file->path, size);
		files->all[files->count++] = needed;
	}
	needed->is_guess &= witness->is_guess;
	needed->used_ns = MAX(needed->used_ns, witness->time_ns);
	if (!needed->cgroup && witness->cgroup)
		needed->cgroup = strdup(witness->cgroup);
	/* The first are the likeliest to be alive: running processes come first, and late windows. */
	for_each_row(pid, needed->pids) {
		*pid = *pid ?: witness->pid;
		if (*pid == witness->pid)
			break;
	}
	return 0;
}

/* Takes the descriptor, which may be an error instead. Returns 1 if it was of a file. */
static int add_open_file(const struct witness *witness, int given, const char *path)
{
	AUTO(close_fd) int fd = given;
	struct perfpin_file file = { .path = path };

	if (fd < 0 || probe_file_id(fd, &file.id))
		return fd >= 0;
	return add_file(witness, &file) ?: 1;
}

static int add_mapping(const struct code_mapping *mapping, void *context)
{
	const struct witness *witness = context;
	char path[PATH_MAX];
	int fd;

	if (!is_new(witness->files, mapping->identity, strlen(mapping->identity)))
		return 0;
	fd = open_regular(mapping->link);
	if (fd < 0 && !format_path(path, "/proc/%u/root%s", witness->pid, mapping->path))
		fd = open_regular(path);
	fd = add_open_file(witness, fd, mapping->path);
	return MIN(fd, 0);
}

static int add_process(struct needed_files *files, __u32 pid)
{
	if (!is_new(files, &pid, sizeof(pid)))
		return 0;
	return binary_each_mapped(pid, add_mapping,
				  &(struct witness){ files, pid, NULL, host_now_ns() });
}

static int add_running(struct needed_files *files, const struct perfpin_config *config)
{
	AUTO(close_dir) DIR *processes = opendir("/proc");
	const struct dirent *entry;
	char cgroup[PATH_MAX];
	int err = 0;

	while (!err && processes && (entry = readdir(processes))) {
		__u32 pid = strtoul(entry->d_name, NULL, 10);

		if (pid && pid != (__u32)getpid() &&
		    !cgroup_of_process(entry->d_name, "", cgroup) &&
		    cgroup_in_scope(cgroup, config->cgroups))
			err = add_process(files, pid);
	}
	return err;
}

static int add_entry(const struct perfpin_entry *entry, void *context)
{
	const struct witness witness = { context, entry->pid, entry->cgroup, entry->time_ns };
	const struct perfpin_file *last = entry->executable;
	int err = last ? add_file(&witness, last) : 0;

	for (__u32 i = 0; !err && i < entry->user.depth; i++) {
		const struct perfpin_file *file = entry->user.frames[i].file;

		if (file && file != last)
			err = add_file(&witness, last = file);
	}
	/* The files of the frames that are missing are among those that it has mapped. */
	if (!err && stack_lacks_table(&entry->user) && in_host_pid_namespace())
		err = add_process(context, entry->pid);
	return err;
}

/* Returns 1 once it has found the name in one of the directories, which have colons between. */
static int add_from(const struct witness *witness, const char *directories, const char *origin,
		    const char *name)
{
	char path[PATH_MAX], real[PATH_MAX];
	int result = 0;

	for (size_t length; !result && directories && *(directories += strspn(directories, ":"));
	     directories += length) {
		const char *rest = after_prefix(directories, "$ORIGIN") ?:
					   after_prefix(directories, "${ORIGIN}");
		int err;

		if (witness->files->guesses++ >= MAX_GUESSES)
			break;
		length = strcspn(directories, ":");
		if (rest)
			err = format_path(path, "%.*s%.*s/%s", (int)(basename(origin) - origin),
					  origin, (int)strcspn(rest, ":"), rest, name);
		else
			err = format_path(path, "%.*s/%s", (int)length, directories, name);
		if (!err && realpath(path, real))
			result = is_new(witness->files, real, strlen(real)) ?
					 add_open_file(witness, open_regular(real), real) :
					 1;
	}
	return result;
}

int needed_files_add(struct needed_files *files, const struct needed_file *by, char *line)
{
	const __u64 used_ns = MAX(by->used_ns, GUESS_AGE_NS + 1) - GUESS_AGE_NS;
	const struct witness witness = { files, .time_ns = used_ns, .is_guess = true };
	char *name = strrchr(line, ':');
	int result;

	if (!name)
		return 0;
	*name++ = '\0';
	name[strcspn(name, "\n")] = '\0';
	if (*name == '/')
		result = add_from(&witness, "/", by->path, name);
	else
		result =
			add_from(&witness, line, by->path, name) ?:
				add_from(&witness, secure_getenv("LD_LIBRARY_PATH"), by->path, name) ?:
				add_from(&witness, LIBRARY_PATH, by->path, name);
	return MIN(result, 0);
}

/* A script's is its interpreter. */
static int add_command(struct needed_files *files, const char *command, bool may_be_script)
{
	const struct witness witness = { files, .time_ns = host_now_ns() };
	const char *directories = *command == '/'      ? "/" :
				  strchr(command, '/') ? "." :
							 getenv("PATH");
	size_t before = files->count;
	int result = add_from(&witness, directories, "", command);
	char line[256], *rest = line + 2;

	if (result < 0 || files->count == before || !may_be_script ||
	    read_line(files->all[before]->path, line, sizeof(line)) || !after_prefix(line, "#!"))
		return MIN(result, 0);
	result = 0;
	for (const char *word; !result && (word = strsep(&rest, " \t"));)
		result = *word ? add_command(files, word, false) : 0;
	return result;
}

int needed_files_find(struct needed_files *files, const struct perfpin_meta *meta,
		      const struct sync_scope *scope)
{
	int err = scope->command ? add_command(files, scope->command, true) : 0;

	/* The command's process is a copy of this one until it has been executed. */
	if (!err && scope->command)
		err = add_from(&(struct witness){ files, .time_ns = 1, .is_guess = true },
			       "/proc/self", "", "exe") < 0 ?
			      -ENOMEM :
			      0;
	if (scope->running)
		err = err		 ?:
			      scope->pid ? add_process(files, scope->pid) :
					   add_running(files, &meta->config);
	if (scope->reader)
		err = err   ?:
			      perfpin_reader_counts(scope->reader,
						    rounddown(scope->since_ns,
							      meta->config.window_ns),
						    UINT64_MAX, add_entry, files);
	return err;
}
