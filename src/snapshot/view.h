/* SPDX-License-Identifier: MIT */
/*
 * What a tenant's snapshot may hold. Whatever tells of the host or of other cgroups is built anew
 * here, from the fields that are allowed, so a field that is added later stays out.
 */
#pragma once

#include "base/dict.h"
#include "reader/history.h"
#include "snapshot/capture.h"

struct view {
	/* The tenant has the cgroups in and below these. Either can be empty, for none. */
	char home[PATH_MAX];		/* a path, in which '*' and '?' stand for themselves */
	char globs[PERFPIN_SCOPE_SIZE]; /* as in perfpin_config.cgroups */
	const char *within; /* if not NULL, only those of them that this scope selects */

	struct dict processes; /* the pids and names that were seen in those cgroups */
};

bool view_has_cgroup(const struct view *view, const char *path);

/* Writes all of the view's cgroups as one perfpin_config.cgroups. -E2BIG if they do not fit. */
int view_scope(const struct view *view, char scope[static PERFPIN_SCOPE_SIZE]);

/* Takes the view's snapshot of options->names->reader. Does not log. */
int view_take(struct view *view, struct capture_options options, struct draft *draft);

/* The rest is for the other files of this folder. */

/* An entry, with room for what it points to. */
struct view_entry {
	struct perfpin_entry entry;
	union {
		struct perfpin_wait wait;
		struct {
			struct perfpin_exit_details exit;
			char oom_cgroup[PERFPIN_RECORD_SIZE];
		};
	};
};

/* Returns what the tenant may know of the entry, or NULL if it is another's. */
const struct perfpin_entry *view_of_entry(const struct view *view, enum perfpin_store store,
					  const struct perfpin_entry *entry,
					  struct view_entry *room);

/* Replaces the description of one store's finished draft, and keeps the sections that are allowed. */
int view_finish(const struct view *view, const struct status *status, struct draft *draft);

/* view_cgroups.c. Replaces the table and the rows with the tenant's part of them. */
int view_narrow_cgroups(const struct view *view, struct cgroup_table *table,
			struct history_rows *rows);
