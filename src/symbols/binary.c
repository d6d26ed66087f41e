// SPDX-License-Identifier: MIT
/* Finding a sampled file again. Its path is only a hint; its identity decides. */
#include "symbols/binary.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "elf/functions.h"

#define KERNEL_MINOR_BITS 20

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

int binary_read_functions(const struct perfpin_file *file, struct symtab *ret)
{
	/* Whoever was sampled can put a device or a pipe at the path: look before opening. */
	AUTO(close_fd) int handle = open(file->path, O_PATH | O_CLOEXEC);
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(close_fd) int fd = -1;
	char path[32];
	int err;

	if (handle < 0)
		return negative_errno();
	if (!has_identity(handle, &file->id))
		return -ESTALE;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return negative_errno();
	err = elf_read_functions(fd, &symtab);
	if (err)
		return err;
	/* Again, in case it was written to while it was being read. */
	if (!has_identity(fd, &file->id) || !has_generation(fd, &file->id))
		return -ESTALE;
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
