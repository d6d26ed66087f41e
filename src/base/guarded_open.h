/* SPDX-License-Identifier: MIT */
/* Opens a workload's file without the risk of hanging on a file system that does not answer. */
#pragma once

#include "base/base.h"

/*
 * As open_regular(), but returns -ETIMEDOUT if the file system is stalled. The root is AT_FDCWD, or
 * a directory that the path cannot leave.
 *
 * A file on FUSE or a network file system could stall while it is read. So the descriptor is then
 * of a copy in memory, with the same size and mtime, unless the file is larger than
 * CHILD_FILE_LIMIT.
 */
int guarded_open(int root, const char *path);

/* The same for any way of finding a file. */
struct opener {
	/* Returns the file's descriptor. It may also put one of a directory in *directory. */
	int (*open)(const void *context, int *directory);
	const void *context;
	int keep;	  /* a descriptor that open() needs, or -1 */
	const char *path; /* these two are for watchdog_may_access() */
	__u32 device;
};

int guarded_open_with(const struct opener *opener, int *directory);
