/* SPDX-License-Identifier: MIT */
/* Paths in the cgroup2 hierarchy, written as in /proc/PID/cgroup. */
#pragma once

#include <perfpin/abi.h>

#include "base/files.h"

/* The longest path that can be selected. The BPF programs keep little more of one. */
#define MAX_CGROUP_PATH 960

/* False on a host with cgroup v1 alone, where every task seems to be in the root. */
bool cgroup2_in_use(void);

/*
 * Parses a cgroup path, or a directory under the cgroup2 mount, as the user typed it. Refuses
 * inside a cgroup namespace. Logs its errors.
 */
int cgroup_parse(const char *argument, char path[static PATH_MAX]);

/*
 * The same in a namespace whose root is at root on the host; "/" takes every path as the host's.
 * The result is a host's path. An argument whose first name is not in the namespace is one already.
 */
int cgroup_parse_in(const char *root, const char *argument, char path[static PATH_MAX]);

/* Does that without logging. Returns -EMEDIUMTYPE for a directory of cgroup v1. */
int cgroup_normalize(const char *argument, const char *root, char path[static PATH_MAX]);

/*
 * Finds the root of this process's cgroup namespace, given the process's cgroup as the host sees
 * it. Returns -EXDEV if the process has been moved out of that root.
 */
int cgroup_namespace_root(const char *own_on_host, char root[static PATH_MAX]);

/* Finds a cgroup's directory. Returns -ENOENT if no mount shows it. */
int cgroup_directory(const char *path, char directory[static PATH_MAX]);

/*
 * The length of the part of a path whose names only root can have chosen. It ends with the first
 * cgroup that is delegated to another user, or that has gone and so may have been.
 */
size_t cgroup_undelegated_length(const char *path);

/* controller is "" for cgroup2, or names a v1 hierarchy. */
int cgroup_of_process(const char *pid, const char *controller, char path[static PATH_MAX]);

static inline int cgroup_of_self(const char *controller, char path[static PATH_MAX])
{
	return cgroup_of_process("self", controller, path);
}

/* Whether path is ancestor or lies below it. */
bool cgroup_is_within(const char *path, const char *ancestor);

/* In a glob, '*' stands for any bytes of one name and '?' for one. All else stands for itself. */
static inline bool cgroup_is_glob(const char *path)
{
	return strpbrk(path, "*?") != NULL;
}

/* Whether the glob matches path or one of its ancestors. */
bool cgroup_matches(const char *path, const char *glob);

/*
 * Iterates over perfpin_config.cgroups, where *rest must start. Returns false after the last path.
 */
bool cgroup_next_in_scope(const char **rest, char path[static PATH_MAX]);

/* Whether scope, which is a perfpin_config.cgroups, selects the path. */
bool cgroup_in_scope(const char *path, const char *scope);

/* Whether scope selects any thread of the process. In threaded cgroups, each thread has its own. */
bool process_in_scope(const char *pid, const char *scope);

/*
 * Makes a cgroup that processes can join: a threaded one where only those are valid. Does not log.
 */
int cgroup_create(const char *directory);

/* With kernel_scope: finds a path whose cgroup is not the one that the events were opened for. */
bool scope_find_recreated(const struct perfpin_meta *meta, char path[static PATH_MAX]);
