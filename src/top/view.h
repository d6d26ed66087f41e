/* SPDX-License-Identifier: MIT */
/* What `top` is showing, and drawing it. */
#pragma once

#include "top/history.h"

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

	char *functions; /* the report on the chosen cgroup, while that is shown instead */
	long scroll;
};

/* Also sorts the reading's lines, and applies view->move. */
void view_draw(struct view *view);
