// SPDX-License-Identifier: MIT
#include "sync/scan.h"

#include <sys/mman.h>

#include "base/cgroups.h"
#include "base/dict.h"
#include "base/host.h"
#include "base/maps.h"
#include "base/process.h"
#include "base/watchdog.h"
#include "features/probes.h"
#include "sync/probe_file.h"

#ifdef __x86_64__
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif

#define LIBRARY_PATH \
	"/usr/local/lib:/usr/lib/" TRIPLET ":/lib/" TRIPLET ":/usr/lib64:/lib64:/usr/lib:/lib"

/* The most paths to try in a scan. A file can name any number of libraries and directories. */
#define MAX_GUESSES 65536

/* After a stall the scan starts again, and skips what is stalled. */
#define MAX_ATTEMPTS 8

/* The child's state. It writes each struct scanned_file to out, followed by a path and a NUL. */
struct scan {
	const struct scan_request *request;
	FILE *out;
	struct file_use use; /* of the files that are being looked at */
	struct dict seen;    /* the inodes and paths that have been listed */
	size_t guesses;
};

static bool is_new(struct scan *scan, const void *key, size_t size)
{
	bool created = false;

	return dict_get(&scan->seen, key, size, 0, &created) && created;
}

static void write_file(struct scan *scan, const struct scanned_file *file, const char *path)
{
	fwrite(file, sizeof(*file), 1, scan->out);
	fwrite(path, strlen(path) + 1, 1, scan->out);
}

/* Lists the path as stalled if it is. */
static bool may_access(struct scan *scan, const char *path, __u32 device)
{
	/* A stall must not lose what has been found so far. */
	fflush(scan->out);
	if (watchdog_may_access(path, device))
		return true;
	write_file(scan, &(struct scanned_file){ .use = scan->use, .is_stalled = true }, path);
	return false;
}

/* Opens the file at source, and lists it under path. Returns false if there is none. */
static bool list_file(struct scan *scan, const char *source, const char *path)
{
	AUTO(close_fd) int fd = open_regular(source);
	struct scanned_file file = { .use = scan->use };
	struct lookup_probe probe;

	if (fd >= 0 && !probe_file(fd, &probe)) {
		file.id = probe.file;
		file.use.attributes = probe.attributes;
		write_file(scan, &file, path);
	}
	return fd >= 0;
}

static int list_mapping(const struct mapped_file *mapping, void *context)
{
	const __u64 key[] = { mapping->device, mapping->inode };
	struct scan *scan = context;
	char path[PATH_MAX];

	if (!is_new(scan, key, sizeof(key)) || !may_access(scan, mapping->path, mapping->device))
		return 0;
	if (!list_file(scan, mapping->link, mapping->path) &&
	    !format_path(path, "/proc/%u/root%s", process_live_thread(scan->use.pid),
			 mapping->path))
		list_file(scan, path, mapping->path);
	return 0;
}

static void list_process(struct scan *scan, __u32 pid)
{
	char maps[32];

	scan->use = (struct file_use){ .time_ns = host_now_ns(),
				       .pid = pid,
				       .start_ns = process_start_ns(pid) };
	/* Reading the maps blocks while the process is stalled with its mmap_lock held. */
	snprintf(maps, sizeof(maps), "/proc/%u/maps", pid);
	if (may_access(scan, maps, PERFPIN_ANON_DEVICE))
		maps_each_file(process_live_thread(pid), list_mapping, scan);
}

static void list_running(struct scan *scan, const struct perfpin_config *config)
{
	AUTO(close_dir) DIR *processes = opendir("/proc");
	const struct dirent *entry;

	while (processes && (entry = readdir(processes))) {
		const pid_t pid = (pid_t)strtoul(entry->d_name, NULL, 10);

		if (pid && pid != getpid() && pid != getppid() &&
		    process_in_scope(entry->d_name, config->cgroups))
			list_process(scan, pid);
	}
}

/* Takes the first of a list of directories, in which $ORIGIN stands for origin's directory. */
static int expand_directory(const char *list, const char *origin, char ret[static PATH_MAX])
{
	const char *rest = after_prefix(list, "$ORIGIN") ?: after_prefix(list, "${ORIGIN}");

	if (!rest)
		return format_path(ret, "%.*s", (int)strcspn(list, ":"), list);
	return format_path(ret, "%.*s%.*s", (int)(basename(origin) - origin), origin,
			   (int)strcspn(rest, ":"), rest);
}

/* The directories have colons between them. Returns whether one has the file, and its path. */
static bool list_from(struct scan *scan, const char *directories, const char *origin,
		      const char *name, char real[static PATH_MAX])
{
	char directory[PATH_MAX], path[PATH_MAX];

	for (const char *at = directories ?: ""; *(at += strspn(at, ":")); at += strcspn(at, ":")) {
		if (scan->guesses++ >= MAX_GUESSES)
			return false;
		if (expand_directory(at, origin, directory) ||
		    format_path(path, "%s/%s", directory, name) ||
		    !may_access(scan, *name == '/' ? name : directory, 0) || !realpath(path, real))
			continue;
		if (!is_new(scan, real, strlen(real)) || list_file(scan, real, real))
			return true;
	}
	return false;
}

/* This imitates the dynamic linker. At worst it finds a file whose table is loaded for nothing. */
static void list_library(struct scan *scan, const struct library_need *need)
{
	char *name = strrchr(need->line, ':'), real[PATH_MAX];

	if (!name)
		return;
	*name++ = '\0';
	name[strcspn(name, "\n")] = '\0';
	scan->use = (struct file_use){ .time_ns = need->used_ns, .is_guess = true };
	if (*name == '/')
		list_from(scan, "/", "", name, real);
	else if (!list_from(scan, need->line, need->origin, name, real) &&
		 !list_from(scan, secure_getenv("LD_LIBRARY_PATH"), need->origin, name, real))
		list_from(scan, LIBRARY_PATH, "", name, real);
}

static bool list_program(struct scan *scan, const char *name, char real[static PATH_MAX])
{
	if (!strchr(name, '/'))
		return list_from(scan, getenv("PATH"), "", name, real);
	return list_from(scan, *name == '/' ? "/" : ".", "", name, real);
}

static void list_command(struct scan *scan, const char *command)
{
	char real[PATH_MAX], line[256], *rest = line + strlen("#!");

	scan->use = (struct file_use){ .time_ns = host_now_ns() };
	/* Any word of a script's first line may be its interpreter, as in "/usr/bin/env python3". */
	if (list_program(scan, command, real) && !read_line(real, line, sizeof(line)) &&
	    after_prefix(line, "#!"))
		for (const char *word; (word = strsep(&rest, " \t"));)
			if (*word)
				list_program(scan, word, real);

	/* The command's process is a copy of this one until it calls exec. */
	scan->use = (struct file_use){ .time_ns = 1, .is_guess = true };
	list_program(scan, "/proc/self/exe", real);
}

static int run_scan(void *context)
{
	struct scan *scan = context;
	const struct scan_request *request = scan->request;

	if (request->command)
		list_command(scan, request->command);
	if (request->running_in)
		list_running(scan, request->running_in);
	for (size_t i = 0; i < request->pid_count; i++)
		list_process(scan, request->pids[i]);
	for (size_t i = 0; i < request->need_count; i++)
		list_library(scan, &request->needs[i]);
	return fflush(scan->out) ? negative_errno() : 0;
}

static FILE *scan_to_memory(const struct scan_request *request, bool *has_stalled)
{
	AUTO(close_fd) int fd = memfd_create("scan", MFD_CLOEXEC);
	struct scan scan = { .request = request, .out = fd < 0 ? NULL : fdopen(fd, "w+") };
	const int keep[] = { fd, probe_lookup_program() };

	if (!scan.out)
		return NULL;
	(void)TAKE_FD(fd);
	*has_stalled = watchdog_run(run_scan, &scan, keep, ARRAY_SIZE(keep)) == -ETIMEDOUT;
	return scan.out;
}

int scan_files(const struct scan_request *request,
	       int (*visit)(const struct scanned_file *file, const char *path, void *context),
	       void *context)
{
	AUTO(close_file) FILE *list = NULL;
	AUTO(free_ptr) char *path = NULL;
	bool has_stalled = true;
	struct scanned_file file;
	size_t capacity = 0;

	for (int i = 0; i < MAX_ATTEMPTS && has_stalled; i++) {
		if (list)
			fclose(list);
		list = scan_to_memory(request, &has_stalled);
		if (!list)
			return negative_errno();
	}
	rewind(list);
	while (fread(&file, sizeof(file), 1, list) && getdelim(&path, &capacity, '\0', list) > 0) {
		int err = visit(&file, path, context);

		if (err)
			return err;
	}
	return 0;
}
