/* SPDX-License-Identifier: MIT */
/* The child processes that take tenants' snapshots. They write to a file, and so wait for no
 * tenant. */
#pragma once

#include "config/request.h"
#include "reader/handoff.h"
#include "snapshot/view.h"

#define MAX_REPLY_SIZE (64 * MIB)

struct work {
	const struct request *request; /* the agent's */
	struct handoff message; /* a HANDOFF_VIEW, or a HANDOFF_BURST that is within the limits */
	struct view view;
};

/* The worker ends with this process at the latest. child_finish() gives its result. */
int worker_start(const struct work *work, int file, pid_t *ret);
