// SPDX-License-Identifier: MIT
#include "loader/root.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/log.h"
#include "features/probes.h"
#include "reader/pins.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Distributions close /sys/fs/bpf to users, so the default root is a bpffs of its own. */
static int mount_default_root(void)
{
	const char *path = PERFPIN_DEFAULT_ROOT;
	bool made = mkdir(path, 0700) == 0;
	AUTO(close_fd) int beneath = open(path, DIRECTORY_FLAGS);
	int err;

	if (is_on_bpffs(path))
		return 0;
	/* Two mounts at once would leave one monitor hidden under the other. */
	if (beneath >= 0 && flock(beneath, LOCK_EX) == 0 &&
	    (is_on_bpffs(path) ||
	     mount("perfpin", path, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0755") == 0))
		return 0;
	err = negative_errno();
	if (made)
		rmdir(path);
	return log_error(err,
			 "cannot mount a bpffs at %s (%s); run as root, or give --root a directory on one",
			 path, strerror(-err));
}

static int create_root(const char *path)
{
	int err;

	if (streq(path, PERFPIN_DEFAULT_ROOT))
		return mount_default_root();
	if (!would_be_on_bpffs(path))
		return log_error(-EMEDIUMTYPE,
				 "%s is not on a bpffs; mount one with 'mount -t bpf -o mode=0755 bpf %s', or use the default root",
				 path, path);
	err = make_directories(path, 0755);
	return err ? log_errno(err, "cannot create %s", path) : 0;
}

/* Returns -EAGAIN if the lock's previous holder removed the directory. */
static int lock_work_directory(struct root *root)
{
	AUTO(close_fd) int fd = -1;
	struct stat held, current;

	if (mkdir(root->work, 0700) && errno != EEXIST)
		return negative_errno();
	fd = open(root->work, DIRECTORY_FLAGS);
	if (fd < 0)
		return errno == ENOENT ? -EAGAIN : negative_errno();
	if (fstat(fd, &held))
		return negative_errno();
	/* A new bpffs lets everyone create directories. */
	if (held.st_mode & 077 || (held.st_uid != geteuid() && held.st_uid != 0))
		return -EEXIST;
	if (flock(fd, LOCK_EX))
		return negative_errno();
	if (lstat(root->work, &current) || current.st_ino != held.st_ino)
		return -EAGAIN;
	root->lock = TAKE_FD(fd);
	return 0;
}

int root_lock(struct root *root, const char *given, bool create)
{
	int err = 0;

	root->path = pins_root(given);
	if (!is_on_bpffs(root->path))
		err = create ? create_root(root->path) : -ENOENT;
	if (err)
		return err;
	err = format_path(root->work, "%s/" WORK_DIRECTORY, root->path);
	if (err)
		return log_errno(err, "cannot use %s", root->path);
	do
		err = lock_work_directory(root);
	while (err == -EAGAIN);
	if (err == -EEXIST)
		return log_error(err, "%s belongs to another user or is open to others; remove it",
				 root->work);
	if (err == -EACCES || err == -EPERM)
		return log_error(err,
				 "not allowed to change the monitors in %s; run as root or as their owner",
				 root->path);
	return err ? log_errno(err, "cannot lock %s", root->work) : 0;
}

void root_unlock(struct root *root)
{
	if (root->lock >= 0)
		rmdir(root->work);
	close_fd(&root->lock);
}

void root_check_reachable(const struct root *root, gid_t group)
{
	char copy[PATH_MAX];
	struct stat status;

	if (!realpath(root->path, copy))
		return;
	for (char *path = copy; strlen(path) > 1 && stat(path, &status) == 0;
	     path = dirname(path)) {
		if (status.st_mode & (status.st_gid == group ? S_IXGRP : S_IXOTH))
			continue;
		log_warning("readers cannot enter %s; open it with 'chmod a+x', or use the default root",
			    path);
		return;
	}
}
