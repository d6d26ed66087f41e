// SPDX-License-Identifier: MIT
/*
 * one_file_fs DIRECTORY FILE: mounts a FUSE file system in which every name is a copy of FILE, and
 * serves it. SIGSTOP leaves requests unread, so a process that waits can still be killed. After
 * SIGUSR1 it reads requests and answers none, so not even SIGKILL ends the wait.
 */
#include <errno.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "program.h"

#define FILE_NODE 2

static volatile sig_atomic_t is_mute;
static int device, file;
static off_t file_size;

static void go_mute(int signal)
{
	is_mute = 1;
}

static void reply(const struct fuse_in_header *request, int error, void *body, size_t size)
{
	struct fuse_out_header header = { .len = sizeof(header) + size,
					  .error = -error,
					  .unique = request->unique };
	const struct iovec parts[] = { { .iov_base = &header, .iov_len = sizeof(header) },
				       { .iov_base = body, .iov_len = size } };

	/* ENOENT means that the process has stopped waiting. */
	if (writev(device, parts, 2) < 0 && errno != ENOENT)
		err(1, "cannot reply");
}

static struct fuse_attr attributes_of(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = file_size,
				   .nlink = 1,
				   .mode = 0755 | (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) };
}

static void answer(const struct fuse_in_header *request)
{
	static char data[1 << 20];
	const struct fuse_read_in *range = (const void *)(request + 1);
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION,
				      .minor = FUSE_KERNEL_MINOR_VERSION };
	struct fuse_entry_out entry = { .nodeid = FILE_NODE, .attr = attributes_of(FILE_NODE) };
	struct fuse_attr_out status = { .attr = attributes_of(request->nodeid) };
	struct fuse_open_out handle = { .open_flags = FOPEN_KEEP_CACHE };
	struct fuse_statfs_out space = {};

	switch (request->opcode) {
	case FUSE_INIT:
		reply(request, 0, &init, sizeof(init));
		break;
	case FUSE_LOOKUP:
		reply(request, 0, &entry, sizeof(entry));
		break;
	case FUSE_GETATTR:
		reply(request, 0, &status, sizeof(status));
		break;
	case FUSE_STATFS:
		reply(request, 0, &space, sizeof(space));
		break;
	case FUSE_OPEN:
		reply(request, 0, &handle, sizeof(handle));
		break;
	case FUSE_READ:
		reply(request, 0, data, pread(file, data, range->size, (off_t)range->offset));
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		break;
	default:
		reply(request, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	char options[128];

	if (argc != 3)
		errx(2, "give a directory and a file");
	signal(SIGUSR1, go_mute);
	device = open("/dev/fuse", O_RDWR);
	file = open(argv[2], O_RDONLY);
	file_size = lseek(file, 0, SEEK_END);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 device);
	if (device < 0 || file < 0 || mount("one_file_fs", argv[1], "fuse", MS_RDONLY, options))
		err(1, "cannot mount %s", argv[1]);
	while (read(device, request, sizeof(request)) > 0)
		if (!is_mute)
			answer((const void *)request);
	return 0;
}
