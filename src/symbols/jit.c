// SPDX-License-Identifier: MIT
#include "symbols/jit.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/host.h"

#define MAX_MAP_SIZE (256 * MIB)
#define LINE_SIZE    4096
/* File times are as coarse as a tick, and the wall clock may have been slewed. */
#define SLACK_NS (50 * NSEC_PER_MSEC)

#define START_TIME_FIELD 22

/* 0 if there is no such process. */
static __u64 start_of(__u32 pid)
{
	char path[PATH_MAX], line[1024] = "", *at;
	AUTO(close_fd)
	int fd = format_path(path, "/proc/%u/stat", pid) ? -1 : open(path, O_RDONLY | O_CLOEXEC);

	/* The second field is the name, in parentheses, which can hold anything. */
	at = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) : 0;
}

struct owner {
	__u32 pid; /* in its own namespace */
	uid_t uid;
};

static struct owner owner_of(__u32 pid)
{
	char path[PATH_MAX], line[512];
	AUTO(close_file)
	FILE *file = format_path(path, "/proc/%u/status", pid) ? NULL : fopen(path, "re");
	struct owner owner = { pid };

	while (file && fgets(line, sizeof(line), file)) {
		const char *last = strrchr(line, '\t') ?: "";

		if (after_prefix(line, "NSpid:"))
			owner.pid = strtoul(last, NULL, 10);
		if (after_prefix(line, "Uid:"))
			owner.uid = strtoul(last, NULL, 10);
	}
	return owner;
}

/* With no link at the end: the owner of the monitor must not be led to read some other file. */
static int open_in(const char *root_path, __u32 pid)
{
	struct open_how how = { O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	AUTO(close_fd) int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(close_fd) int handle = -1;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", pid);
	handle = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	return handle < 0 ? -ENOENT : reopen_regular(handle);
}

int jit_open(const struct perfpin_file *file)
{
	const __u64 start_ns = file->id.mtime_ns, tick_ns = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	const __u32 pid = file->id.inode;
	const __u64 present_ns = start_of(pid);
	const bool is_alive = present_ns && start_ns - present_ns < tick_ns;
	const struct owner owner = is_alive ? owner_of(pid) : (struct owner){ pid };
	AUTO(close_fd) int fd = -1;
	char root[PATH_MAX];
	struct stat status;
	__u64 written_ns;

	if (!in_host_pid_namespace())
		return -ENOENT;
	if (is_alive && !format_path(root, "/proc/%u/root", pid))
		fd = open_in(root, owner.pid);
	/* It has gone, or its root is closed to us. */
	if (fd < 0 && owner.pid == pid)
		fd = open_in("/", pid);
	if (fd < 0 || fstat(fd, &status))
		return -ENOENT;

	/* It must be this process's: not an earlier or a later one's with its pid, nor another
	 * user's. */
	written_ns = status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec -
		     host_epoch_offset_ns();
	if ((__s64)(written_ns + SLACK_NS - start_ns) < 0 ||
	    (!is_alive && present_ns && written_ns + SLACK_NS >= present_ns) ||
	    (is_alive && status.st_uid && status.st_uid != owner.uid))
		return -ENOENT;
	return (__u64)status.st_size > MAX_MAP_SIZE ? -EFBIG : TAKE_FD(fd);
}

int jit_read_functions(int given, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = { .is_log = true };
	AUTO(close_fd) int fd = given;
	AUTO(close_file) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	bool was_whole = true;
	char line[LINE_SIZE];
	int err = 0;

	if (!file)
		return fd < 0 ? fd : -ENOMEM;
	(void)TAKE_FD(fd);
	while (!err && (__u64)ftell(file) < MAX_MAP_SIZE && fgets(line, sizeof(line), file)) {
		char *name, *end = strchr(line, '\n');
		__u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

		/* The last line may be half written. */
		if (!TAKE(was_whole, end != NULL) || !end || *name != ' ' || !size ||
		    name + 1 == end)
			continue;
		*end = '\0';
		err = symtab_add(&symtab, name + 1, start, size, 0);
	}
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
