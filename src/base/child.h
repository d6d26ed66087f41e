/* SPDX-License-Identifier: MIT */
/* Work on files that anybody can have made, in a process that can be given up on. */
#pragma once

#include "base/base.h"

/*
 * Runs work() in a child, with limits on its memory and time. Of this process's descriptors it has
 * only the one to keep. Returns its result, a negative errno or 0; -ETIME if it was killed.
 */
int child_run(int (*work)(void *context), void *context, int keep);

/* For work(), once it has opened what it needs. Leaves no user, group or capability of ours. */
int child_drop_privileges(void);
