// SPDX-License-Identifier: MIT
#include "query/grouping.h"

#include "base/log.h"
#include "base/text.h"
#include "labels/labels.h"

#define NO_LABEL "[none]"

enum key {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_CGROUP,
	KEY_LABELS
};

_Static_assert(KEY_LABELS + LABELS == GROUP_KEYS, "");

static const char *key_name(int key)
{
	static const char *const names[KEY_LABELS] = { "comm", "pid", "tid", "cpu", "cgroup" };

	return key < KEY_LABELS ? names[key] : label_names[key - KEY_LABELS];
}

int grouping_parse(struct grouping *grouping, const char *list)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		int key = 0;

		length = strcspn(list, ", ");
		while (key < GROUP_KEYS && !word_is(list, length, key_name(key)))
			key++;
		if (key == GROUP_KEYS)
			return log_usage("cannot group by '%.*s'; give any of " GROUP_KEY_NAMES,
					 (int)length, list);
		if (!memchr(grouping->keys, key, grouping->count))
			grouping->keys[grouping->count++] = key;
	}
	return 0;
}

const char *grouping_key_name(const struct grouping *grouping, size_t level)
{
	return key_name(grouping->keys[level]);
}

const char *grouping_value(const struct grouping *grouping, size_t level,
			   const struct perfpin_entry *entry,
			   char buffer[static PERFPIN_CGROUP_NAME_SIZE])
{
	int key = grouping->keys[level];
	struct labels labels;

	switch (key) {
	case KEY_COMM:
		return entry->comm;
	case KEY_CGROUP:
		return entry->cgroup;
	case KEY_TID:
		sprintf(buffer, "%u", entry->tid);
		return buffer;
	case KEY_PID:
	case KEY_CPU:
		sprintf(buffer, "%u", key == KEY_PID ? entry->pid : entry->cpu);
		return buffer;
	default:
		labels_of(entry->cgroup, &labels);
		memcpy(buffer, labels.of[key - KEY_LABELS], PERFPIN_CGROUP_NAME_SIZE);
		return *buffer ? buffer : NO_LABEL;
	}
}

bool grouping_lacks(const struct grouping *grouping, size_t level, const char *value)
{
	return grouping->keys[level] >= KEY_LABELS && streq(value, NO_LABEL);
}

bool grouping_is_numeric(const struct grouping *grouping, size_t level)
{
	return grouping->keys[level] == KEY_PID || grouping->keys[level] == KEY_TID ||
	       grouping->keys[level] == KEY_CPU;
}

bool grouping_has_tid(const struct grouping *grouping)
{
	return memchr(grouping->keys, KEY_TID, grouping->count);
}

bool grouping_follows_cgroup(const struct grouping *grouping, size_t level)
{
	const int key = grouping->keys[level];

	return key == KEY_CGROUP || (key >= KEY_LABELS && key < KEY_LABELS + LABELS);
}
