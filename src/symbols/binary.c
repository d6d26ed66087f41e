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
#include "base/guarded_open.h"
#include "base/maps.h"
#include "base/process.h"
#include "elf/functions.h"
#include "symbols/by_inode.h"

/* How many of a cgroup's threads are tried. */
#define NEIGHBOURS_TRIED 4

/* Linkers put the build id right after the program headers. */
#define BUILD_ID_WITHIN (16 * KIB)

/* How an open file compares with the sampled one. */
enum likeness {
	DIFFERENT,
	SAME_SIZE,  /* on overlayfs, where stat() may show another layer's inode and times */
	SAME_MTIME, /* on overlayfs, another inode, which may have been copied up from the right one
		     */
	SAME_INODE, /* only the ctime differs */
	SAME_ID,
};

struct hunt {
	const struct binary_search *search;
	bool is_alive; /* the search's process */
	int fd;
};

static __s64 to_ns(const struct timespec *time)
{
	return (__s64)(time->tv_sec * NSEC_PER_SEC + time->tv_nsec);
}

/* Tells an inode from one that got its number within the same tick of the file clock. */
static bool has_generation(int fd, const struct perfpin_file_id *id)
{
	long generation = 0;

	return ioctl(fd, FS_IOC_GETVERSION, &generation) || !id->generation ||
	       (__u32)generation == id->generation;
}

/*
 * The sampler sees the inode of the layer that has the data. With metacopy or composefs, stat()
 * shows the times of another layer, and it makes up the device and inode numbers in any case.
 */
static enum likeness compare_on_overlay(int fd, const struct stat *status,
					const struct binary_search *search)
{
	const struct perfpin_file_id *id = &search->file->id;
	const bool same_mtime = to_ns(&status->st_mtim) == id->mtime_ns;
	struct perfpin_file_id found;

	if (search->read_id && !search->read_id(fd, &found)) {
		const bool same_ctime = TAKE(found.ctime_ns, id->ctime_ns) == id->ctime_ns;

		if (memcmp(&found, id, sizeof(found)) == 0)
			return same_ctime ? SAME_ID : SAME_INODE;
		return same_mtime ? SAME_MTIME : DIFFERENT;
	}
	if (!same_mtime)
		return SAME_SIZE;
	if (to_ns(&status->st_ctim) == id->ctime_ns)
		return SAME_ID;
	return status->st_ino == id->inode ? SAME_INODE : SAME_MTIME;
}

static enum likeness compare(int fd, const struct stat *status, const struct binary_search *search)
{
	const __u32 device = major(status->st_dev) << KERNEL_MINOR_BITS | minor(status->st_dev);
	const struct perfpin_file_id *id = &search->file->id;
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return DIFFERENT;
	if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
		return compare_on_overlay(fd, status, search);
	/* stat() makes up the device on btrfs. */
	if (to_ns(&status->st_mtim) != id->mtime_ns || status->st_ino != id->inode ||
	    (device != id->device && filesystem.f_type != BTRFS_SUPER_MAGIC) ||
	    !has_generation(fd, id))
		return DIFFERENT;
	return to_ns(&status->st_ctim) == id->ctime_ns ? SAME_ID : SAME_INODE;
}

/* This searches for the bytes, because the caller may be too privileged to parse the file. */
static bool has_build_id(int fd, const char *hex)
{
	unsigned char start[BUILD_ID_WITHIN], id[sizeof(((struct image *)0)->build_id) / 2];
	const size_t size = MIN(strlen(hex) / 2, sizeof(id));
	const ssize_t length = pread(fd, start, sizeof(start), 0);

	for (size_t i = 0; i < size; i++)
		id[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return size && length > 0 && memmem(start, length, id, size);
}

/*
 * A newer ctime can come from chmod, link or rename, but also from a write after which the mtime
 * was put back. A write is ruled out if a sampled process still executes the file, since the kernel
 * refuses it. For a library, that process must be alive and the build id the same.
 */
static bool is_sampled_file(const struct hunt *hunt, int fd, enum likeness likeness,
			    const struct mapped_file *mapping)
{
	const char *build_id = hunt->search->file->build_id;

	if (likeness == SAME_ID)
		return true;
	if (!hunt->is_alive || likeness < (mapping ? SAME_SIZE : SAME_MTIME))
		return false;
	if (build_id)
		return has_build_id(fd, build_id);
	/* The process may have executed a replacement, so the inode must be the same. */
	return likeness == SAME_INODE && mapping && mapping->is_executable;
}

/* Sets hunt->fd. The mapping is the one that the path leads to, or NULL. */
static bool try_path(struct hunt *hunt, const char *path, const struct mapped_file *mapping)
{
	AUTO(close_fd) int handle = open(path, O_PATH | O_CLOEXEC);
	AUTO(close_fd) int fd = -1;
	struct stat status;

	if (handle < 0 || fstat(handle, &status)) {
		hunt->fd = negative_errno();
		return false;
	}
	hunt->fd = -ESTALE;
	if (!S_ISREG(status.st_mode) || (__u64)status.st_size != hunt->search->file->id.size)
		return false;
	fd = reopen_regular(handle);
	if (fd < 0 || is_sampled_file(hunt, fd, compare(fd, &status, hunt->search), mapping))
		hunt->fd = TAKE_FD(fd);
	return hunt->fd >= 0;
}

/* Unrelated mappings are not touched: they may be on a file system that is stalled. */
static int try_mapping(const struct mapped_file *mapping, void *context)
{
	struct hunt *hunt = context;
	const struct perfpin_file *file = hunt->search->file;

	if (mapping->inode != file->id.inode &&
	    !after_prefix(basename(mapping->path), basename(file->path)))
		return 0;
	return try_path(hunt, mapping->link, mapping);
}

/* With maps_it, this also tries the process's mappings. */
static bool try_process(struct hunt *hunt, __u32 pid, bool maps_it, int *root)
{
	const __u32 tid = process_live_thread(pid);
	char path[PATH_MAX];

	if (format_path(path, "/proc/%u/root%s", tid, hunt->search->file->path))
		return false;
	if (!try_path(hunt, path, NULL) && !(maps_it && maps_each_file(tid, try_mapping, hunt)))
		return false;
	snprintf(path, sizeof(path), "/proc/%u/root", tid);
	*root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return true;
}

static bool try_cgroup(struct hunt *hunt, const char *cgroup, int *root)
{
	char directory[PATH_MAX], path[PATH_MAX], line[32];
	AUTO(close_file) FILE *pids = NULL;

	/* Reading cgroup.procs fails in a threaded cgroup. A thread's id works under /proc too. */
	if (!cgroup_directory(cgroup, directory) &&
	    !format_path(path, "%s/cgroup.threads", directory))
		pids = fopen(path, "re");
	for (int i = 0; i < NEIGHBOURS_TRIED && pids && fgets(line, sizeof(line), pids); i++)
		if (try_process(hunt, strtoul(line, NULL, 10), false, root))
			return true;
	return false;
}

static int find(const void *context, int *root)
{
	const struct binary_search *search = context;
	struct hunt hunt = {
		.search = search,
		.is_alive = search->pid && process_is_alive(search->pid, search->start_ns),
	};
	int err;

	if (search->pid && try_process(&hunt, search->pid, true, root))
		return hunt.fd;
	if (try_path(&hunt, search->file->path, NULL))
		return hunt.fd;
	/* The failure at the file's own path is the one that the operator can act on. */
	err = hunt.fd;
	return search->cgroup && try_cgroup(&hunt, search->cgroup, root) ? hunt.fd : err;
}

int binary_locate(const struct binary_search *search, int *root)
{
	const struct perfpin_file *file = search->file;
	const struct opener opener = { .open = find,
				       .context = search,
				       .keep = -1,
				       .path = file->path,
				       .device = file->id.device };

	/* Modules and code with no file have names in brackets. */
	return *file->path == '/' ? guarded_open_with(&opener, root) : -ENOENT;
}

static int open_copy(const char *directory, const char *path, const struct perfpin_file *file)
{
	AUTO(close_fd) int root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(close_fd) int fd = root < 0 ? -1 : guarded_open(root, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || (__u64)status.st_size != file->id.size ||
	    !has_build_id(fd, file->build_id))
		return -ENOENT;
	return TAKE_FD(fd);
}

int binary_locate_elsewhere(const struct binary_search *search, struct words directories)
{
	const struct perfpin_file *file = search->file;
	AUTO(close_fd) int inode = *file->path == '/' ? open_by_inode(&file->id) : -1;
	struct hunt hunt = { .search = search };
	char path[PATH_MAX];
	int fd = -ENOENT;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", inode);
	if (inode >= 0 && try_path(&hunt, path, NULL))
		return hunt.fd;
	for (size_t i = 0; fd < 0 && file->build_id && i < directories.count; i++) {
		fd = open_copy(directories.words[i], file->path, file);
		if (fd < 0)
			fd = open_copy(directories.words[i], basename(file->path), file);
	}
	return fd;
}

int binary_open(const char *path, const struct perfpin_file_id *id)
{
	const struct perfpin_file file = { .id = *id, .path = path };
	int unused = -1;

	return binary_locate(&(struct binary_search){ .file = &file }, &unused);
}

__s64 binary_ctime_ns(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : to_ns(&status.st_ctim);
}

bool binary_is_unchanged(int fd, const struct perfpin_file_id *id, __s64 ctime_ns)
{
	struct stat status;

	return !fstat(fd, &status) && (__u64)status.st_size == id->size &&
	       to_ns(&status.st_ctim) == ctime_ns;
}

int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(symtab_clear) struct symtab symtab = {};
	AUTO(close_fd) int own = fd;
	__s64 ctime_ns;
	int err;

	if (fd < 0)
		return fd;
	ctime_ns = binary_ctime_ns(fd);
	err = elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 3), &file);
	if (!err)
		err = elf_add_functions(&file, &symtab);
	/* A file that is being rewritten may also fail to parse, so check this first. */
	if (!binary_is_unchanged(fd, id, ctime_ns))
		return -ESTALE;
	if (err)
		return err;
	symtab_sort(&symtab);
	*ret = TAKE(symtab, (struct symtab){});
	return 0;
}
