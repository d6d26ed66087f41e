/* SPDX-License-Identifier: MIT */
/* --group-by: the names that a profile's stacks hang from. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

#define GROUP_KEY_NAMES "comm,pid,cpu,cgroup,unit,container,pod"
#define GROUP_KEYS	7

/* Zeroed memory groups by comm, and gives one table. */
struct grouping {
	__u8 keys[GROUP_KEYS];
	size_t count;
};

/* Appends the keys of a list. Logs what is wrong. */
int grouping_parse(struct grouping *grouping, const char *list);

static inline size_t grouping_levels(const struct grouping *grouping)
{
	return grouping->count ?: 1;
}

const char *grouping_key_name(const struct grouping *grouping, size_t level);

/* Raw bytes, in entry or in buffer. */
const char *grouping_value(const struct grouping *grouping, size_t level,
			   const struct perfpin_entry *entry,
			   char buffer[static PERFPIN_CGROUP_NAME_SIZE]);

/* Whether the value stands for a unit, container or pod that there is none of. */
bool grouping_lacks(const struct grouping *grouping, size_t level, const char *value);
bool grouping_is_numeric(const struct grouping *grouping, size_t level);
