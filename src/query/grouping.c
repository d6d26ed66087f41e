// SPDX-License-Identifier: MIT
#include "query/grouping.h"

#include "base/log.h"
#include "labels/labels.h"

#define NO_LABEL "[none]"

enum key {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_CGROUP,
	KEY_LABELS, /* those of a cgroup */
	KEY_ALL_APP_LABELS = KEY_LABELS + LABELS,
	KEY_APP_LABELS,
};

_Static_assert(KEY_APP_LABELS + MAX_GROUPED_LABELS == GROUP_KEYS, "");

static const char *key_name(int key)
{
	static const char *const names[KEY_LABELS] = { "comm", "pid", "tid", "cpu", "cgroup" };

	if (key == KEY_ALL_APP_LABELS)
		return ALL_LABELS_KEY;
	return key < KEY_LABELS ? names[key] : label_names[key - KEY_LABELS];
}

/* Returns KEY_APP_LABELS if the word is none of perfpin's own keys. */
static int own_key(const char *word, size_t length)
{
	int key = 0;

	while (key < KEY_APP_LABELS && !word_is(word, length, key_name(key)))
		key++;
	return key;
}

/* A label is shown with its prefix if its key means something else here, or in a format. */
static void name_label(const char *escaped_key, char name[static LABEL_NAME_SIZE])
{
	static const char *const of_formats[] = {
		"stack",
		"truncated",
		"waits_for",
		"wakers",
		"samples",
		"weight",
		"counters",
		"ipc",
		"frequency_hz",
		"thread.name",
		"thread.id",
		"process.pid",
		"cpu.logical_number",
		"service_name",
		"__name__",
	};
	bool is_taken = own_key(escaped_key, strlen(escaped_key)) != KEY_APP_LABELS;

	for_each_row(word, of_formats)
		is_taken |= streq(escaped_key, *word);
	stpcpy(stpcpy(name, is_taken ? LABEL_PREFIX : ""), escaped_key);
}

/* Returns the label's enum key, or a negative errno. */
static int add_label(struct grouping *grouping, const char *word, size_t length)
{
	const char *key = after_prefix(word, LABEL_PREFIX) ?: word;
	struct grouped_label label = { .had_prefix = key != word };
	char escaped[ESCAPED_SIZE(PERFPIN_MAX_LABEL_KEY)];
	const size_t size = length - (key - word);
	size_t index = 0;

	if (!size || size > PERFPIN_MAX_LABEL_KEY)
		return log_usage("cannot group by '%.*s'; a label's key has 1 to %d bytes",
				 (int)length, word, PERFPIN_MAX_LABEL_KEY);
	memcpy(label.key, key, size);
	name_label(text_escape(escaped, label.key), label.name);
	while (index < grouping->label_count && !streq(grouping->labels[index].key, label.key))
		index++;
	if (index == MAX_GROUPED_LABELS)
		return log_usage("cannot group by more than %d labels; give '" ALL_LABELS_KEY
				 "' for all of them",
				 MAX_GROUPED_LABELS);
	if (index == grouping->label_count)
		grouping->labels[grouping->label_count++] = label;
	return KEY_APP_LABELS + (int)index;
}

int grouping_parse(struct grouping *grouping, const char *list)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		int key = own_key(list, length = strcspn(list, ", "));

		if (key == KEY_APP_LABELS)
			key = add_label(grouping, list, length);
		if (key < 0)
			return key;
		if (!memchr(grouping->keys, key, grouping->count))
			grouping->keys[grouping->count++] = key;
	}
	return 0;
}

int grouping_check(const struct grouping *grouping, const struct perfpin_config *config)
{
	for (size_t i = 0; i < grouping->label_count; i++)
		if (!grouping->labels[i].had_prefix && !config->later[PERFPIN_CONFIG_APP_LABELS])
			return log_usage("cannot group by '%s'; give any of " GROUP_KEY_NAMES
					 ", or a label's key if the monitor has --app-labels",
					 grouping->labels[i].key);
	return 0;
}

const char *grouping_key_name(const struct grouping *grouping, size_t level)
{
	const int key = grouping->keys[level];

	return key < KEY_APP_LABELS ? key_name(key) : grouping->labels[key - KEY_APP_LABELS].name;
}

const char *grouping_value(const struct grouping *grouping, size_t level,
			   const struct perfpin_entry *entry, char buffer[static GROUP_VALUE_SIZE])
{
	int key = grouping->keys[level];
	struct labels labels;

	if (key >= KEY_APP_LABELS)
		return perfpin_entry_label(entry, grouping->labels[key - KEY_APP_LABELS].key) ?:
			       NO_LABEL;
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
	case KEY_ALL_APP_LABELS:
		return entry->label_count ? labels_join(entry, buffer) : NO_LABEL;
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

static void add_pair(struct group_pairs *pairs, struct group_pair pair)
{
	for (size_t i = 0; i < pairs->count; i++)
		if (streq(pairs->of[i].key, pair.key))
			return;
	pairs->of[pairs->count++] = pair;
}

static void add_split_pairs(struct group_pairs *pairs, const char *line)
{
	char key[ESCAPED_SIZE(PERFPIN_MAX_LABEL_KEY)];

	for (size_t i = 0; *line && i < ARRAY_SIZE(pairs->split); i++) {
		labels_take_word(&line, key, sizeof(key));
		name_label(key, pairs->split[i].key);
		labels_take_word(&line, pairs->split[i].value, sizeof(pairs->split[i].value));
		add_pair(pairs, (struct group_pair){ .key = pairs->split[i].key,
						     .value = pairs->split[i].value,
						     .is_applications = true });
	}
}

void grouping_add_pairs(const struct grouping *grouping, size_t level, const char *value,
			struct group_pairs *pairs)
{
	if (grouping_lacks(grouping, level, value))
		return;
	if (grouping->keys[level] == KEY_ALL_APP_LABELS)
		add_split_pairs(pairs, value);
	else
		add_pair(pairs, (struct group_pair){ .key = grouping_key_name(grouping, level),
						     .value = value,
						     .is_applications = grouping->keys[level] >=
									KEY_APP_LABELS });
}
