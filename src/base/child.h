/* SPDX-License-Identifier: MIT */
/* Work on files that anybody can have made, in a process that can be given up on. */
#pragma once

#include "base/base.h"

#define CHILD_TIME_LIMIT_MS 60000

/*
 * Runs work() in a child, with limits on its memory and time. Of this process's descriptors it has
 * only the one to keep. Returns its result, a negative errno or 0; -ETIME if it was killed.
 */
int child_run(int (*work)(void *context), void *context, int keep);

/* The same in parts, for a caller that keeps the time itself. The last sets *pid to 0. */
int child_start(int (*work)(void *context), void *context, int keep, pid_t *ret);
bool child_has_ended(pid_t pid);
int child_finish(pid_t *pid, bool kills);

/* For work(), once it has opened what it needs. Leaves no user, group or capability of ours. */
int child_drop_privileges(void);
