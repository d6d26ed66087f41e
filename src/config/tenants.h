/* SPDX-License-Identifier: MIT */
/* The agent's --tenants file: who may see which cgroups. docs/tenants.md describes it. */
#pragma once

#include <limits.h>

#include <perfpin/abi.h>

#include "base/base.h"

#define DEFAULT_TENANTS_SOCKET "/run/perfpin-tenants/socket"

struct id_list {
	__u32 *ids;
	size_t count;
};

/* One [tenant] section. With no user and no group, it is for anyone. */
struct grant {
	int line;
	struct id_list users;
	struct id_list groups;
	/* These two are written as perfpin_config.cgroups is. */
	char cgroups[PERFPIN_SCOPE_SIZE];
	char each[PERFPIN_SCOPE_SIZE]; /* a reader gets the match that it runs in or below */
	bool gives_own;		       /* a reader gets the cgroup that it runs in */
	__u64 burst_frequency;	       /* 0 if it allows no bursts */
	__u64 burst_ns;
};

struct tenants {
	char socket[PATH_MAX];
	char (*monitors)[PERFPIN_NAME_SIZE];
	size_t monitor_count;
	__u64 max_bursts;
	struct grant *grants;
	size_t count;
};

/* tenants must be zeroed. Logs its errors. */
int tenants_read_file(struct tenants *tenants, const char *path);
void tenants_release(struct tenants *tenants);

bool tenants_may_read(const struct tenants *tenants, const char *monitor);

/*
 * For a reader that runs in the cgroup, returns the length of the start of that path that the grant
 * gives it, or 0. Its users and groups are not checked.
 */
size_t grant_home_length(const struct grant *grant, const char *cgroup);
