// SPDX-License-Identifier: MIT
#include "symbols/binary.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/cgroups.h"
#include "elf/functions.h"

#define KERNEL_MINOR_BITS 20
#define NEIGHBOURS_TRIED  4

static bool time_is(const struct timespec *time, __s64 ns)
{
	return (__u64)time->tv_sec * NSEC_PER_SEC + time->tv_nsec == (__u64)ns;
}

static bool has_identity(int fd, const struct perfpin_file_id *id)
{
	struct statfs filesystem;
	struct stat status;

	if (fstat(fd, &status) || fstatfs(fd, &filesystem) || !S_ISREG(status.st_mode))
		return false;
	if ((__u64)status.st_size != id->size || !time_is(&status.st_mtim, id->mtime_ns) ||
	    !time_is(&status.st_ctim, id->ctime_ns))
		return false;
	/* stat() makes up both numbers on overlayfs, and the device on btrfs. */
	if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
		return true;
	return status.st_ino == id->inode &&
	       (filesystem.f_type == BTRFS_SUPER_MAGIC ||
		(major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev)) == id->device);
}

/* Tells an inode from one that got its number within the same tick of the file clock. */
static bool has_generation(int fd, const struct perfpin_file_id *id)
{
	long generation = 0;

	return ioctl(fd, FS_IOC_GETVERSION, &generation) || !id->generation ||
	       (__u32)generation == id->generation;
}

int binary_open(const char *path, const struct perfpin_file_id *id)
{
	/* Whoever was sampled can put a device or a pipe at the path: look before opening. */
	AUTO(close_fd) int handle = open(path, O_PATH | O_CLOEXEC);
	AUTO(close_fd) int fd = -1;
	char again[32];

	if (handle < 0)
		return negative_errno();
	if (!has_identity(handle, id))
		return -ESTALE;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	fd = open(again, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return negative_errno();
	return has_generation(fd, id) ? TAKE_FD(fd) : -ESTALE;
}

static int find_in_root(const struct perfpin_file *file, __u32 pid)
{
	char path[PATH_MAX];

	return format_path(path, "/proc/%u/root%s", pid, file->path) ?:
								       binary_open(path, &file->id);
}

static int find_in_mappings(const struct perfpin_file *file, __u32 pid)
{
	char path[PATH_MAX], line[PATH_MAX + 128];
	AUTO(close_file)
	FILE *maps = format_path(path, "/proc/%u/maps", pid) ? NULL : fopen(path, "re");
	int fd = -ENOENT;

	/* START-END rwxp OFFSET DEVICE INODE PATH */
	while (fd < 0 && maps && fgets(line, sizeof(line), maps)) {
		char *rest;
		__u64 start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (strchr(rest, '/') && rest[3] == 'x' &&
		    !format_path(path, "/proc/%u/map_files/%llx-%llx", pid, start, end))
			fd = binary_open(path, &file->id);
	}
	return fd;
}

static int find_by_neighbours(const struct perfpin_file *file, const char *cgroup)
{
	char directory[PATH_MAX], path[PATH_MAX], line[32];
	AUTO(close_file) FILE *pids = NULL;
	int fd = -ENOENT;

	if (!cgroup_directory(cgroup, directory) &&
	    !format_path(path, "%s/cgroup.procs", directory))
		pids = fopen(path, "re");
	for (int i = 0; fd < 0 && i < NEIGHBOURS_TRIED && pids && fgets(line, sizeof(line), pids);
	     i++)
		fd = find_in_root(file, strtoul(line, NULL, 10));
	return fd;
}

int binary_find(const struct perfpin_file *file, __u32 pid, const char *cgroup)
{
	int fd = binary_open(file->path, &file->id);

	if (fd < 0)
		fd = find_in_root(file, pid);
	if (fd < 0)
		fd = find_in_mappings(file, pid);
	return fd < 0 ? find_by_neighbours(file, cgroup) : fd;
}

int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret)
{
	AUTO(symtab_clear) struct symtab symtab = {};
	int err = elf_read_functions(fd, &symtab);

	if (!has_identity(fd, id))
		return -ESTALE;
	if (!err)
		*ret = TAKE(symtab, (struct symtab){});
	return err;
}
