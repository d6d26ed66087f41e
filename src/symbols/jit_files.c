// SPDX-License-Identifier: MIT
/* Opens and reads the files in which a process names its JIT code. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "base/files.h"
#include "base/guarded_open.h"
#include "base/host.h"
#include "base/maps.h"
#include "base/process.h"
#include "reader/symbols.h"
#include "symbols/jit_copy.h"
#include "symbols/jit_formats.h"

/* File times are as coarse as a tick, and the wall clock may have been slewed. */
#define SLACK_NS (50 * NSEC_PER_MSEC)

#define TAIL_SIZE 4096

/*
 * Knowing that a file has not changed narrows the time of its next change. For that, an unchanged
 * copy is written again, but at no more than this rate.
 */
#define IDLE_BYTES_PER_SEC (16 * KIB)

/* One attempt to open a file of the process. */
struct file_lookup {
	const struct jit_process *process;
	__u32 thread; /* the id that /proc knows the process by, or 0 if it has gone */
	int root;
	const char *path;
};

static __u64 mtime_of(const struct stat *status)
{
	return status->st_mtim.tv_sec * NSEC_PER_SEC + status->st_mtim.tv_nsec;
}

static FILE *open_in_proc(__u32 pid, const char *name)
{
	char path[PATH_MAX];

	return format_path(path, "/proc/%u/%s", pid, name) ? NULL : fopen(path, "re");
}

static void read_status(struct jit_process *process)
{
	AUTO(close_file) FILE *file = open_in_proc(process->pid, "status");
	char line[512];

	while (file && fgets(line, sizeof(line), file)) {
		const char *last = strrchr(line, '\t') ?: "";

		if (after_prefix(line, "NSpid:"))
			process->inner_pid = strtoul(last, NULL, 10);
		if (after_prefix(line, "Uid:"))
			process->uid = strtoul(last, NULL, 10);
	}
}

/* A file can be left by an earlier process with the pid, or made by a later one or another user. */
static bool is_own_file(const struct file_lookup *lookup, int fd)
{
	const struct jit_process *process = lookup->process;
	const __u64 successor_ns = lookup->thread ? 0 : process_start_ns(process->pid);
	struct stat status;
	__u64 written_ns;

	if (fstat(fd, &status))
		return false;
	written_ns = mtime_of(&status) - host_epoch_offset_ns() + SLACK_NS;
	if ((__s64)(written_ns - process->start_ns) < 0 ||
	    (successor_ns && written_ns >= successor_ns))
		return false;
	return !process->inner_pid || !status.st_uid || status.st_uid == process->uid;
}

/* The last component must not be a link, or root could be led to read some other file. */
static int open_handle(const struct file_lookup *lookup, __u64 resolve)
{
	const struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				      .resolve = resolve | RESOLVE_IN_ROOT };
	int handle = (int)syscall(SYS_openat2, lookup->root, lookup->path, &how, sizeof(how));

	return handle < 0 ? negative_errno() : handle;
}

static int open_if_own(const void *lookup, int *directory)
{
	AUTO(close_fd) int handle = open_handle(lookup, 0);
	AUTO(close_fd) int fd = handle < 0 ? -1 : reopen_regular(handle);

	return fd >= 0 && is_own_file(lookup, fd) ? TAKE_FD(fd) : -ENOENT;
}

static bool is_our_root(int root)
{
	struct statx ours, theirs;

	return !statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_MNT_ID, &ours) &&
	       !statx(root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &theirs) &&
	       ours.stx_mnt_id == theirs.stx_mnt_id;
}

static int open_in_root(struct file_lookup lookup, const char *root_path)
{
	AUTO(close_fd) int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char key[PATH_MAX];
	const struct opener opener = {
		.open = open_if_own, .context = &lookup, .keep = root, .path = key
	};
	AUTO(close_fd) int cached = -1;
	int unused = -1;

	if (root < 0)
		return -ENOENT;
	lookup.root = root;
	/* Most processes have no such file, and a report cannot afford a child for each. */
	if (after_prefix(lookup.path, "/tmp/") && !strchr(lookup.path + strlen("/tmp/"), '/') &&
	    is_our_root(root))
		return open_if_own(&lookup, &unused);
	/* Many containers have a /tmp/perf-1.map, and a stall of one must not block the others. */
	if (format_path(key, "%u:%s", lookup.process->pid, lookup.path))
		return -ENAMETOOLONG;
	cached = open_handle(&lookup, RESOLVE_CACHED);
	return cached == -ENOENT ? cached : guarded_open_with(&opener, &unused);
}

static int open_own_file(const struct jit_process *process, __u32 thread, const char *path)
{
	const struct file_lookup lookup = { .process = process, .thread = thread, .path = path };
	char root[PATH_MAX];
	int fd = -ENOENT;

	if (thread && !format_path(root, "/proc/%u/root", thread))
		fd = open_in_root(lookup, root);
	/* The process has gone, or its root is closed to us. */
	if (fd < 0 && (!process->inner_pid || process->inner_pid == process->pid))
		fd = open_in_root(lookup, "/");
	return fd;
}

static void open_dump_mapping(struct jit_process *process, __u32 thread,
			      const struct maps_entry *entry, struct jit_files *files)
{
	char link[PATH_MAX];

	free(process->dump_path);
	process->dump_path = strdup(entry->name);
	/* This works even if the file is deleted, but only for root. */
	if (files->fds[JIT_DUMP] < 0 &&
	    !format_path(link, "/proc/%u/map_files/%llx-%llx", thread, entry->start, entry->end))
		files->fds[JIT_DUMP] = guarded_open(AT_FDCWD, link);
}

static void scan_mappings(struct jit_process *process, __u32 thread, struct jit_files *files)
{
	AUTO(close_file) FILE *maps = open_in_proc(thread, "maps");
	char dump_name[32], link[32], executable[PATH_MAX] = "";
	const __u64 now_ns = host_now_ns();
	struct maps_entry entry;

	snprintf(dump_name, sizeof(dump_name), "jit-%u.dump", process->inner_pid);
	snprintf(link, sizeof(link), "/proc/%u/exe", thread);
	/* A process that is exiting has lost its mappings, and the last ones seen are kept. */
	if (readlink(link, executable, sizeof(executable) - 1) < 0 || !maps)
		return;
	jit_process_clear_mappings(process);
	process->mappings_seen_ns = now_ns;
	files->has_read_mappings = true;
	while (maps_read(maps, &entry)) {
		const struct jit_mapping mapping = {
			.start = entry.start,
			.end = entry.end,
			.offset = entry.offset,
			.inode = strtoull(strchrnul(entry.identity, ' '), NULL, 10),
			.is_executable = streq(entry.name, executable),
			.name = basename(entry.name),
		};

		if (*entry.name == '/' && after_prefix(mapping.name, dump_name))
			open_dump_mapping(process, thread, &entry, files);
		else if (*entry.name == '/' && entry.is_code)
			jit_process_add_mapping(process, mapping);
	}
}

bool jit_process_open(struct jit_process *process, enum jit_scan scan, struct jit_files *ret)
{
	const __u32 thread = process_is_alive(process->pid, process->start_ns) ?
				     process_live_thread(process->pid) :
				     0;
	int *map = &ret->fds[JIT_PERF_MAP], *dump = &ret->fds[JIT_DUMP];
	char path[32];
	__u32 pid;

	*ret = NO_JIT_FILES;
	if (!in_host_pid_namespace())
		return false;
	if (thread)
		read_status(process);
	pid = process->inner_pid ?: process->pid;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", pid);
	*map = open_own_file(process, thread, path);

	if (thread && (scan == JIT_SCAN_ALWAYS || (scan == JIT_SCAN_WITH_PERF_MAP && *map >= 0)))
		scan_mappings(process, thread, ret);
	/* If the mapping was never seen, this is where .NET and CPython write it. */
	snprintf(path, sizeof(path), "/tmp/jit-%u.dump", pid);
	if (*dump < 0 && (process->dump_path || scan == JIT_SCAN_ALWAYS))
		*dump = open_own_file(process, thread, process->dump_path ?: path);
	if (*dump >= 0 && !jitdump_is_of(*dump, pid))
		close_fd(dump);
	if (*map >= 0 || *dump >= 0)
		return true;
	if (!process->sources[JIT_PERF_MAP].size && !process->sources[JIT_DUMP].size)
		jit_process_clear_mappings(process);
	return false;
}

void jit_files_close(struct jit_files *files)
{
	for_each_row(fd, files->fds)
		close_fd(fd);
}

static __u64 tail_crc(int fd, __u64 size)
{
	unsigned char tail[TAIL_SIZE];
	const size_t wanted = MIN(size, sizeof(tail));
	const ssize_t length = pread(fd, tail, wanted, (off_t)(size - wanted));

	return crc32(0, tail, MAX(length, 0));
}

static bool is_unchanged(const struct jit_source *source, int fd, const struct stat *status)
{
	return (__u64)status->st_size == source->size && mtime_of(status) == source->mtime_ns &&
	       tail_crc(fd, source->size) == source->tail_crc;
}

bool jit_process_has_changed(const struct jit_process *process, const struct jit_files *files)
{
	struct stat status;

	for (int i = 0; i < JIT_FORMATS; i++)
		if (!fstat(files->fds[i], &status) &&
		    !is_unchanged(&process->sources[i], files->fds[i], &status))
			return true;
	return false;
}

/* The new part was written after the last look, and by the file's mtime. */
static struct time_range time_of_change(const struct jit_source *source, const struct stat *status)
{
	const __s64 mtime_ns = (__s64)(mtime_of(status) - host_epoch_offset_ns() + SLACK_NS);
	const __u64 now_ns = host_now_ns();

	/* An mtime before the last look means that the wall clock has been set. */
	return (struct time_range){
		.earliest_ns = source->seen_ns,
		.latest_ns =
			mtime_ns < (__s64)source->seen_ns ? now_ns : MIN((__u64)mtime_ns, now_ns),
	};
}

static __u64 suspended_ns(void)
{
	const __u64 awake_ns = monotonic_ns(), now_ns = host_now_ns();

	return now_ns - MIN(now_ns, awake_ns);
}

static int read_source(struct jit_process *process, enum jit_format format, FILE *file)
{
	struct jit_source *source = &process->sources[format];
	const __u64 seen_ns = host_now_ns();
	const int fd = fileno(file);
	struct jit_input input;
	struct stat status;
	int err;

	if (fstat(fd, &status))
		return 0;
	if (is_unchanged(source, fd, &status)) {
		source->seen_ns = seen_ns;
		return 0;
	}
	/* An older release's copy does not say how much of the file it covers. */
	if (!source->seen_ns)
		jit_log_clear(&source->log);
	/* A file that was rewritten is read again, as newer entries. */
	if ((__u64)status.st_size <= source->size || tail_crc(fd, source->size) != source->tail_crc)
		source->position = 0;
	input = (struct jit_input){
		.file = file,
		.position = source->position,
		.size = status.st_size,
		.written = time_of_change(source, &status),
		.process_start_ns = process->start_ns,
		.suspended_ns = suspended_ns(),
	};
	source->seen_ns = seen_ns;
	source->size = status.st_size;
	source->mtime_ns = mtime_of(&status);
	source->tail_crc = tail_crc(fd, source->size);
	err = format == JIT_DUMP ? jitdump_read(&input, &source->log) :
				   perf_map_read(&input, &source->log);
	source->position = input.position;
	if (err)
		return err;
	return jit_log_index(&source->log);
}

int jit_process_read(struct jit_process *process, struct jit_files *files)
{
	for (int i = 0; i < JIT_FORMATS; i++) {
		AUTO(close_file) FILE *file = files->fds[i] < 0 ? NULL : fdopen(files->fds[i], "r");
		int err;

		if (!file)
			continue;
		files->fds[i] = -1;
		err = read_source(process, i, file);
		if (err)
			return err;
	}
	return 0;
}

static bool is_recent(FILE *copy)
{
	struct stat status;

	return !fstat(fileno(copy), &status) &&
	       epoch_now_ns() / (__s64)NSEC_PER_SEC - status.st_mtime <
		       status.st_size / (__s64)IDLE_BYTES_PER_SEC;
}

int jit_copy_update(const struct perfpin_file *file, const char *directory,
		    int (*drop_privileges)(void), FILE *out)
{
	AUTO(jit_process_clear)
	struct jit_process process = { .pid = file->id.inode, .start_ns = file->id.mtime_ns };
	AUTO(jit_files_close) struct jit_files files = NO_JIT_FILES;
	AUTO(jit_copy_close) struct copy_reader copy = {};
	const bool has_copy =
		!jit_copy_open(cache_open(directory, file_key(&file->id).text), &process, &copy);
	int err;

	if (!jit_process_open(&process, JIT_SCAN_ALWAYS, &files))
		return has_copy ? -EALREADY : -ENOENT;
	if (has_copy && !jit_process_has_changed(&process, &files) && is_recent(copy.file))
		return -EALREADY;
	err = drop_privileges();
	if (err)
		return err;
	/* If the copy is corrupt, the files are read from their beginnings. */
	if (!has_copy || jit_copy_read_entries(&copy)) {
		for_each_row(source, process.sources) {
			jit_log_clear(&source->log);
			*source = (struct jit_source){};
		}
	}
	err = jit_process_read(&process, &files);
	if (!err)
		jit_copy_write(out, &process);
	return err;
}
