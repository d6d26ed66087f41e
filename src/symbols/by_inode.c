// SPDX-License-Identifier: MIT
#include "symbols/by_inode.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/mounts.h"

/* From the kernel's enum fid_type, and XFS's flag for inode numbers of 64 bits. */
#define FILEID_INO32_GEN 1
#define FILEID_INO64_GEN 0x81

#define MAX_HANDLE_WORDS 3

struct handle {
	struct file_handle header;
	__u32 words[MAX_HANDLE_WORDS];
};

/* These are the handles that NFS clients keep, so their layouts cannot change. */
static bool make_handle(const char *type, const struct perfpin_file_id *id, struct handle *ret)
{
	const __u32 low = id->inode, high = id->inode >> 32, generation = id->generation;

	if (streq(type, "ext4"))
		*ret = (struct handle){ .header = { .handle_bytes = 8,
						    .handle_type = FILEID_INO32_GEN },
					.words = { low, generation } };
	else if (streq(type, "xfs"))
		*ret = (struct handle){ .header = { .handle_bytes = 12,
						    .handle_type = FILEID_INO64_GEN },
					.words = { low, high, generation } };
	else
		return false;
	return true;
}

static int open_in_mount(const char *point, struct handle *handle)
{
	AUTO(close_fd) int mount = open(point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = mount < 0 ? -1 : open_by_handle_at(mount, &handle->header, O_PATH | O_CLOEXEC);

	return fd < 0 ? negative_errno() : fd;
}

int open_by_inode(const struct perfpin_file_id *id)
{
	AUTO(close_mounts) struct mount_table table = open_mounts();
	struct mount_entry mount;
	struct handle handle;
	int fd = -ENOENT;

	while (fd < 0 && next_mount(&table, &mount))
		if ((mount.major << KERNEL_MINOR_BITS | mount.minor) == id->device &&
		    make_handle(mount.type, id, &handle))
			fd = open_in_mount(mount.point, &handle);
	return fd;
}
