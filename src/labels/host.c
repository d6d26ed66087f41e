// SPDX-License-Identifier: MIT
#include "labels/host.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"
#include "labels/labels.h"

#define KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* These are the names that Prometheus and the profile stores all accept. */
static bool is_key(const char *key)
{
	return isalpha((unsigned char)*key) && !key[strspn(key, KEY_CHARACTERS)];
}

static bool is_taken(const char *key, const struct host_labels *labels)
{
	static const char *const own[] = { "monitor", "comm", "pid", "tid", "cpu", "cgroup" };

	for_each_row(name, own)
		if (streq(key, *name))
			return true;
	for_each_row(name, label_names)
		if (streq(key, *name))
			return true;
	for (size_t i = 0; i < labels->count; i++)
		if (streq(key, labels->of[i].key))
			return true;
	return false;
}

void host_labels_of(const struct perfpin_config *config, struct host_labels *ret)
{
	char text[HOST_LABELS_SIZE], *rest = text, *value;

	memcpy(text, &config->later[CONFIG_HOST_LABELS], sizeof(text));
	TERMINATE(text);
	ret->count = 0;
	while (ret->count < MAX_HOST_LABELS && (value = strsep(&rest, "\n"))) {
		struct host_label *label = &ret->of[ret->count];
		const char *key = strsep(&value, "=");

		if (!value || !is_key(key) || is_taken(key, ret))
			continue;
		snprintf(label->key, sizeof(label->key), "%s", key);
		snprintf(label->raw, sizeof(label->raw), "%s", value);
		text_escape(label->value, value);
		ret->count++;
	}
}

int config_add_label(struct perfpin_config *config, const char *text)
{
	char *all = (char *)&config->later[CONFIG_HOST_LABELS];
	const size_t used = strlen(all);
	AUTO(free_ptr) char *copy = strdup(text);
	struct host_labels labels;
	char *value = copy, *key;

	if (!*text)
		return 0;
	if (!copy)
		return log_oom();
	key = text_trim(strsep(&value, "="));
	if (!value || !is_key(key) || !*(value = text_trim(value)) || strchr(value, '\n'))
		return log_usage("bad label '%s'; write KEY=VALUE, with a key of letters, digits and '_' that starts with a letter",
				 text);
	host_labels_of(config, &labels);
	if (is_taken(key, &labels))
		return log_usage("there is a label '%s' already; choose another key", key);
	if (labels.count == MAX_HOST_LABELS ||
	    used + strlen(key) + strlen(value) + strlen("=\n") >= HOST_LABELS_SIZE)
		return log_usage("label '%s' does not fit; give up to %d labels, of %d bytes in all",
				 key, MAX_HOST_LABELS, HOST_LABELS_SIZE - 1);
	sprintf(all + used, "%s=%s\n", key, value);
	return 0;
}
