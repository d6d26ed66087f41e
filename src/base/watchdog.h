/* SPDX-License-Identifier: MIT */
/*
 * Runs work on a workload's files in a child, and gives up on it if a file system stops answering.
 *
 * Any call on a FUSE or NFS file can block for ever, close() included, and even SIGKILL does not
 * always end it. So a stalled child is left to wait. For as long as it does, its path and device
 * are known to be stalled and are not tried again. It is killed when this process exits.
 *
 * Only one thread may call these functions.
 */
#pragma once

#include "base/base.h"

/* A child is stalled if it has been blocked this long without using any CPU time. */
#define WATCHDOG_STALL_MS 3000

/*
 * As child_start_keeping() and child_finish(), with no stdout or stderr for the child. Returns
 * -ETIMEDOUT if it stalled, and -ETIME if it ran for too long or crashed.
 */
int watchdog_run(int (*work)(void *context), void *context, const int *keep, size_t keep_count);

/*
 * Call this before touching a path. It returns false if that path on that device is stalled, or any
 * path on the same FUSE or NFS device. In the child it notes them as the cause of any stall that
 * follows. The device is in the kernel's encoding, or 0 if it is not known. Once a few paths of
 * unknown device are stalled, it refuses all such paths.
 */
bool watchdog_may_access(const char *path, __u32 device);

/* Whether this process is a child of watchdog_run(). */
bool watchdog_is_watching(void);
