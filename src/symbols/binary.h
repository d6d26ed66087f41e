/* SPDX-License-Identifier: MIT */
/*
 * Finds a sampled file again. Its path is only a hint, and its id decides. The functions that open
 * a file return a descriptor, -ESTALE if they find only another file or newer contents, and
 * -ETIMEDOUT if the file system does not answer.
 */
#pragma once

#include <perfpin/perfpin.h>

#include "elf/symtab.h"

int binary_open(const char *path, const struct perfpin_file_id *id);

struct binary_search {
	const struct perfpin_file *file;
	/* A process that had the file mapped, or 0, and its cgroup, or NULL. */
	__u32 pid;
	__u64 start_ns;
	const char *cgroup;
	/* Reads an open file's id as the sampler does, or is NULL. stat() cannot on overlayfs. */
	int (*read_id)(int fd, struct perfpin_file_id *ret);
};

/*
 * Looks for the file in the process, where it may be deleted or in a container; then at its path;
 * then in the roots of the cgroup's other processes. While the process is alive, the file may also
 * have a newer ctime. If it is found through a process, *root is set to that process's root.
 */
int binary_locate(const struct binary_search *search, int *root);

/*
 * For a file that binary_locate() does not find, as after its container has gone. This looks for
 * its inode, which takes privilege, and then for a copy of the same size and build id. A directory
 * can hold the copy at the file's path or under its name.
 */
int binary_locate_elsewhere(const struct binary_search *search, struct words directories);

/* Take the ctime before reading a file, and check afterwards that it was not written meanwhile. */
__s64 binary_ctime_ns(int fd);
bool binary_is_unchanged(int fd, const struct perfpin_file_id *id, __s64 ctime_ns);

/* Takes the descriptor, which may be an error instead. The symbols are sorted. */
int binary_read_functions(int fd, const struct perfpin_file_id *id, struct symtab *ret);
