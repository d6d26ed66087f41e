/* SPDX-License-Identifier: MIT */
/* The keys of --group-by, whose values are the top levels of a profile's call tree. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

#define CGROUP_KEY_NAMES "cgroup,unit,container,pod,task,namespace,pod_name,container_name,image"
#define GROUP_KEY_NAMES	 "comm,pid,tid,cpu," CGROUP_KEY_NAMES
#define GROUP_KEYS	 13

/* A zeroed grouping groups by comm, but the text format then shows a single table. */
struct grouping {
	__u8 keys[GROUP_KEYS];
	size_t count;
};

/* Appends the keys of a comma-separated list. Logs its errors. */
int grouping_parse(struct grouping *grouping, const char *list);

static inline size_t grouping_levels(const struct grouping *grouping)
{
	return grouping->count ?: 1;
}

const char *grouping_key_name(const struct grouping *grouping, size_t level);

/* Returns the value unescaped. It points into entry or into buffer. */
const char *grouping_value(const struct grouping *grouping, size_t level,
			   const struct perfpin_entry *entry,
			   char buffer[static PERFPIN_CGROUP_NAME_SIZE]);

/* Whether the value means that the sample has no unit, container or pod. */
bool grouping_lacks(const struct grouping *grouping, size_t level, const char *value);
bool grouping_is_numeric(const struct grouping *grouping, size_t level);
bool grouping_has_tid(const struct grouping *grouping);

/* Whether the value depends on nothing but the entry's cgroup. */
bool grouping_follows_cgroup(const struct grouping *grouping, size_t level);
