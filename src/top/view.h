/* SPDX-License-Identifier: MIT */
/* What `top` is showing, and drawing it. */
#pragma once

#include "top/history.h"
#include "top/processes.h"

struct view {
	const struct status *status;
	struct measures measures;
	struct reading *reading; /* NULL until the first interval has passed */
	bool paused;
	size_t sort; /* a measure, or measures.count for the path */
	char filter[128];
	bool typing;	     /* the user is typing the filter */
	const char *message; /* shown until the next key */

	/* The highlight stays with its cgroup while the order changes. */
	char chosen[PATH_MAX];
	long move; /* lines to go down at the next draw */

	/* These cover the list of cgroups, and each covers the one before it. */
	struct processes processes; /* of the chosen cgroup; shown unless all is NULL */
	__u32 chosen_pid;
	char *functions; /* the report on the chosen cgroup or process, or NULL */
	long scroll;
	bool shows_help;
};

/* Also sorts the reading's lines, and applies view->move. */
void view_draw(struct view *view);
