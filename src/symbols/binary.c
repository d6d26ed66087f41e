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
#include "base/maps.h"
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

bool binary_is_still(int fd, const struct perfpin_file_id *id)
{
	return has_identity(fd, id) && has_generation(fd, id);
}

int binary_open(const char *path, const struct perfpin_file_id *id)
{
	/* A module's path, or that of code with no file, is none. */
	AUTO(close_fd) int handle = *path == '/' ? open(path, O_PATH | O_CLOEXEC) : -1;
	AUTO(close_fd) int fd = -1;

	if (handle < 0)
		return *path == '/' ? negative_errno() : -ENOENT;
	if (!has_identity(handle, id))
		return -ESTALE;
	fd = reopen_regular(handle);
	return fd < 0 || has_generation(fd, id) ? TAKE_FD(fd) : -ESTALE;
}

int binary_each_mapped(__u32 pid, int (*visit)(const struct code_mapping *mapping, void *context),
		       void *context)
{
	struct maps_entry entry;
	char path[PATH_MAX];
	AUTO(close_file)
	FILE *maps = format_path(path, "/proc/%u/maps", pid) ? NULL : fopen(path, "re");
	int result = 0;

	while (!result && maps && maps_read(maps, &entry)) {
		struct code_mapping mapping = { entry.name, entry.identity };

		if (!entry.is_code || *entry.name != '/')
			continue;
		snprintf(mapping.link, sizeof(mapping.link), "/proc/%u/map_files/%llx-%llx", pid,
			 entry.start, entry.end);
		result = visit(&mapping, context);
	}
	return result;
}

struct hunt {
	const struct perfpin_file *file;
	int fd;
};

static int try_mapping(const struct code_mapping *mapping, void *context)
{
	struct hunt *hunt = context;

	hunt->fd = binary_open(mapping->link, &hunt->file->id);
	return hunt->fd >= 0;
}

static int find_through(const struct perfpin_file *file, __u32 pid, bool maps_it, int *root)
{
	struct hunt hunt = { file, -ENOENT };
	char path[PATH_MAX];

	if (!format_path(path, "/proc/%u/root%s", pid, file->path))
		hunt.fd = binary_open(path, &file->id);
	if (hunt.fd < 0 && maps_it)
		binary_each_mapped(pid, try_mapping, &hunt);
	if (hunt.fd >= 0 && !format_path(path, "/proc/%u/root", pid))
		*root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return hunt.fd;
}

int binary_find(const struct perfpin_file *file, __u32 pid, const char *cgroup, int *root)
{
	char directory[PATH_MAX], path[PATH_MAX], line[32];
	int fd = binary_open(file->path, &file->id);
	AUTO(close_file) FILE *pids = NULL;

	if (fd < 0)
		fd = find_through(file, pid, true, root);
	if (fd < 0 && cgroup && !cgroup_directory(cgroup, directory) &&
	    !format_path(path, "%s/cgroup.procs", directory))
		pids = fopen(path, "re");
	for (int i = 0; fd < 0 && i < NEIGHBOURS_TRIED && pids && fgets(line, sizeof(line), pids);
	     i++)
		fd = find_through(file, strtoul(line, NULL, 10), false, root);
	return fd;
}

int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(close_fd) int own = fd;
	int err = elf_file_open(fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 3), &file);

	err = err ?: elf_add_functions(&file, &symtab);
	if (fd >= 0 && !binary_is_still(fd, id))
		return -ESTALE;
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}

int binary_add_debug_functions(const struct debug_search *search, struct symtab *symtab)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	int err;

	if (symtab->image.has_symtab || debug_open(search, &symtab->image, &file))
		return 0;
	err = elf_add_symbols(&file, symtab);
	symtab_sort(symtab);
	return err;
}
