/* SPDX-License-Identifier: MIT */
/*
 * A command run in a cgroup of its own, so that a monitor sees it and all its children from their
 * first instruction. Functions here log their failures.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/files.h"

struct workload {
	char directory[PATH_MAX]; /* of the cgroup; empty while there is none */
	pid_t pid;
};

/* Makes the cgroup below this process's own, so that the same limits go on applying. */
int workload_prepare(struct workload *workload);

/*
 * Starts the command with this signal mask and limit on open files. If it cannot be run, returns
 * the exit status that a shell would give: 126 or 127.
 */
int workload_start(struct workload *workload, char **argv, const sigset_t *mask,
		   const struct rlimit *files);

/* Removes the cgroup. Processes that are still running in it move to the parent. */
void workload_release(struct workload *workload);
