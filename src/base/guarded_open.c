// SPDX-License-Identifier: MIT
#include "base/guarded_open.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/child.h"
#include "base/files.h"
#include "base/watchdog.h"

/* The child sends the file's descriptor, and then the directory's if it has one. */
#define MAX_SENT 2

struct open_job {
	const struct opener *opener;
	int socket;
};

struct rooted_path {
	int root;
	const char *path;
};

static bool can_stall(int fd)
{
	static const __u32 types[] = { FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC,
				       SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC };
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return true;
	for_each_row(type, types)
		if ((__u32)filesystem.f_type == *type)
			return true;
	return false;
}

/* Returns a descriptor of the copy, or the same one if the file is too large. */
static int copy_to_memory(int fd)
{
	AUTO(close_fd) int copy = memfd_create("copy", MFD_CLOEXEC);
	struct stat before, after;

	if (copy < 0 || fstat(fd, &before))
		return negative_errno();
	if ((__u64)before.st_size > CHILD_FILE_LIMIT)
		return fd;
	for (off_t at = 0; at < before.st_size;) {
		ssize_t size = sendfile(copy, fd, &at, before.st_size - at);

		if (size <= 0)
			return size ? negative_errno() : -ESTALE;
	}
	if (fstat(fd, &after) || lseek(copy, 0, SEEK_SET) ||
	    futimens(copy, (struct timespec[]){ before.st_atim, before.st_mtim }))
		return negative_errno();
	if (memcmp(&before.st_ctim, &after.st_ctim, sizeof(after.st_ctim)) != 0)
		return -ESTALE;
	return TAKE_FD(copy);
}

static int send_descriptors(int socket, const int *fds, size_t count)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_SENT * sizeof(int))] = {};
	const struct msghdr message = { .msg_control = control,
					.msg_controllen = CMSG_SPACE(count * sizeof(int)) };
	struct cmsghdr *header = (struct cmsghdr *)control;

	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(count * sizeof(int));
	memcpy(CMSG_DATA(header), fds, count * sizeof(int));
	return sendmsg(socket, &message, 0) < 0 ? negative_errno() : 0;
}

static int receive_descriptors(int socket, int fds[static MAX_SENT])
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_SENT * sizeof(int))];
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	const struct cmsghdr *header;

	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0)
		return negative_errno();
	header = CMSG_FIRSTHDR(&message);
	if (!header)
		return -EMFILE;
	memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
	return 0;
}

/* The child's exit closes what this leaves open. */
static int open_and_send(void *context)
{
	const struct open_job *job = context;
	const struct opener *opener = job->opener;
	int fd, directory = -1;

	if (!watchdog_may_access(opener->path, opener->device))
		return -ETIMEDOUT;
	fd = opener->open(opener->context, &directory);
	if (fd >= 0 && can_stall(fd))
		fd = copy_to_memory(fd);
	if (fd < 0)
		return fd;
	return send_descriptors(job->socket, (int[]){ fd, directory }, directory < 0 ? 1 : 2);
}

int guarded_open_with(const struct opener *opener, int *directory)
{
	AUTO(close_fd) int ours = -1, theirs = -1;
	int fds[MAX_SENT] = { -1, -1 }, pair[2], err;

	if (!watchdog_may_access(opener->path, opener->device))
		return -ETIMEDOUT;
	if (watchdog_is_watching())
		return opener->open(opener->context, directory);

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair))
		return negative_errno();
	ours = pair[0];
	theirs = pair[1];
	err = watchdog_run(open_and_send, &(struct open_job){ .opener = opener, .socket = theirs },
			   (int[]){ theirs, opener->keep }, 2);
	if (err)
		return err;
	err = receive_descriptors(ours, fds);
	if (err)
		return err;
	if (fds[1] >= 0)
		*directory = fds[1];
	return fds[0];
}

static int open_handle(const struct rooted_path *where, __u64 resolve)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = resolve | (where->root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT),
	};
	int handle = (int)syscall(SYS_openat2, where->root, where->path, &how, sizeof(how));

	return handle < 0 ? negative_errno() : handle;
}

static int open_rooted_path(const void *context, int *directory)
{
	const struct rooted_path *where = context;
	AUTO(close_fd) int handle = -1;

	/* Some containers' seccomp filters refuse openat2(). */
	if (where->root == AT_FDCWD)
		return open_regular(where->path);
	handle = open_handle(where, 0);
	return handle < 0 ? handle : reopen_regular(handle);
}

/* Containers have different files at the same path, so the watchdog's key includes the root. */
static int format_key(const struct rooted_path *where, char key[static PATH_MAX])
{
	struct statx root = {};

	if (where->root != AT_FDCWD &&
	    statx(where->root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &root))
		return negative_errno();
	return format_path(key, "%llu:%llu:%s", root.stx_mnt_id, root.stx_ino, where->path);
}

int guarded_open(int root, const char *path)
{
	char key[PATH_MAX];
	const struct rooted_path where = { .root = root, .path = path };
	const struct opener opener = {
		.open = open_rooted_path, .context = &where, .keep = root, .path = key
	};
	/* This cannot block. It saves a child for most of the places where a debug file is not. */
	AUTO(close_fd) int cached = open_handle(&where, RESOLVE_CACHED);
	int unused = -1, err;

	if (cached == -ENOENT)
		return cached;
	err = format_key(&where, key);
	if (err)
		return err;
	return guarded_open_with(&opener, &unused);
}
