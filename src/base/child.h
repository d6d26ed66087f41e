/* SPDX-License-Identifier: MIT */
/* Child processes with limited memory and time, for work on input that anybody can have made. */
#pragma once

#include "base/base.h"

#define CHILD_TIME_LIMIT_MS 60000
#define CHILD_FILE_LIMIT    (512 * MIB)

/*
 * Runs work() in a child, which exits with its result. The child has this process's stdout and
 * stderr, and of its other descriptors only those to keep.
 */
int child_start_keeping(int (*work)(void *context), void *context, const int *keep,
			size_t keep_count, pid_t *ret);

static inline int child_start(int (*work)(void *context), void *context, int keep, pid_t *ret)
{
	return child_start_keeping(work, context, &keep, 1, ret);
}

bool child_has_ended(pid_t pid);

/* Waits for the child and sets *pid to 0. Returns its result, or -ETIME if it was killed. */
int child_finish(pid_t *pid, bool kills);

/*
 * For work(), once it has opened what it needs. Drops our user, groups and capabilities, but for a
 * mask of those below 32.
 */
int child_drop_privileges_but(__u32 capabilities);

static inline int child_drop_privileges(void)
{
	return child_drop_privileges_but(0);
}
