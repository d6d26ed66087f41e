/* SPDX-License-Identifier: MIT */
/* The keys of --group-by, whose values are the top levels of a profile's call tree. */
#pragma once

#include "query/app_labels.h"

#define CGROUP_KEY_NAMES "cgroup,unit,container,pod,task,namespace,pod_name,container_name,image"
#define GROUP_KEY_NAMES	 "comm,pid,tid,cpu," CGROUP_KEY_NAMES

/* This key stands for all of the application's labels together. */
#define ALL_LABELS_KEY "labels"

/* This marks the key of an application's label, which could otherwise be one of the above. */
#define LABEL_PREFIX	"label:"
#define LABEL_NAME_SIZE (sizeof(LABEL_PREFIX) + ESCAPED_SIZE(PERFPIN_MAX_LABEL_KEY))

#define MAX_GROUPED_LABELS 4
#define GROUP_KEYS	   (14 + MAX_GROUPED_LABELS)
#define GROUP_VALUE_SIZE   LABEL_LINE_SIZE

/* A zeroed grouping groups by comm, but the text format then shows a single table. */
struct grouping {
	__u8 keys[GROUP_KEYS];
	size_t count;
	struct grouped_label {
		char key[PERFPIN_MAX_LABEL_KEY + 1];
		char name[LABEL_NAME_SIZE]; /* as it is shown */
		bool had_prefix;
	} labels[MAX_GROUPED_LABELS];
	size_t label_count;
};

/* Appends the keys of a comma-separated list. Any other word is a label's key. Logs its errors. */
int grouping_parse(struct grouping *grouping, const char *list);

/* Refuses such a word as a mistake if the monitor reads no labels, unless it had LABEL_PREFIX. */
int grouping_check(const struct grouping *grouping, const struct perfpin_config *config);

static inline size_t grouping_levels(const struct grouping *grouping)
{
	return grouping->count ?: 1;
}

const char *grouping_key_name(const struct grouping *grouping, size_t level);

/* Returns the value unescaped. It points into entry or into buffer. */
const char *grouping_value(const struct grouping *grouping, size_t level,
			   const struct perfpin_entry *entry, char buffer[static GROUP_VALUE_SIZE]);

/* Whether the value means that the sample has no unit, container, pod or such label. */
bool grouping_lacks(const struct grouping *grouping, size_t level, const char *value);
bool grouping_is_numeric(const struct grouping *grouping, size_t level);
bool grouping_has_tid(const struct grouping *grouping);

/* Whether the value depends on nothing but the entry's cgroup. */
bool grouping_follows_cgroup(const struct grouping *grouping, size_t level);

/* The escaped keys and values that the levels of one sample stand for. To begin, zero count. */
struct group_pairs {
	struct group_pair {
		const char *key;
		const char *value;
		bool is_applications;
	} of[GROUP_KEYS + PERFPIN_MAX_LABELS];
	size_t count;
	struct {
		char key[LABEL_NAME_SIZE];
		char value[ESCAPED_SIZE(PERFPIN_MAX_LABEL_VALUE)];
	} split[PERFPIN_MAX_LABELS];
};

/*
 * Adds the pair of a level whose escaped value is this, unless the sample lacks it. The level of
 * all labels adds a pair for each. No key is added twice.
 */
void grouping_add_pairs(const struct grouping *grouping, size_t level, const char *value,
			struct group_pairs *pairs);
