/* SPDX-License-Identifier: MIT */
/*
 * The directory on bpffs that holds the monitors, and the lock that lets one command change them at
 * a time. Anything in the work directory while the lock is free was left by a killed command.
 */
#pragma once

#include "base/files.h"

#define WORK_DIRECTORY "_work"
#define STAGING	       "monitor" /* in it; holds a monitor that is starting or stopping */

struct root {
	const char *path;
	char work[PATH_MAX]; /* owner only, so no reader can hold the lock or see half a monitor */
	int lock;
};

#define ROOT_UNLOCKED ((struct root){ .lock = -1 })

/*
 * Waits for the lock. With create, makes the root first, and at the default path mounts a bpffs;
 * without, returns -ENOENT silently if there is no root. Logs any other failure.
 */
int root_lock(struct root *root, const char *given, bool create);
void root_unlock(struct root *root);

/* Warns if the members of a group cannot reach the root. */
void root_check_reachable(const struct root *root, gid_t group);
