// SPDX-License-Identifier: MIT
#include "query/selector.h"

#include <strings.h>

#include "base/cgroups.h"
#include "base/dict.h"
#include "base/host.h"
#include "base/log.h"
#include "reader/labels.h"

int take_duration(const char *text, __u64 *ret_ns)
{
	if (parse_duration(text, ret_ns) || !*ret_ns)
		return log_usage("bad duration '%s'; give one such as 500ms, 30s or 15m", text);
	return 0;
}

int take_time(const char *text, __s64 *ret_ns)
{
	struct parsed_time time;
	int err = parse_time(text, epoch_now_ns(), &time);

	if (err == -EDOM)
		return log_usage("there is no local time '%s', because the clocks go forward over it; give another, or a date and time with its UTC offset",
				 text);
	if (err == -ENOKEY)
		return log_usage("bad time '%s': it has a word that is neither UTC nor this host's time zone; give a UTC offset such as -0500",
				 text);
	if (err)
		return log_usage("bad time '%s'; give one such as 2026-01-31T14:05:30Z, 14:05:30 or -5m",
				 text);
	if (time.other_ns != time.ns)
		log_warning("'%s' occurs twice, because the clocks go back, and is taken as %s; give %s for the other",
			    text, format_time(time.ns).text, format_time(time.other_ns).text);
	/* 0 would mean that no time was given. */
	*ret_ns = MAX(time.ns, 1);
	return 0;
}

int words_add(struct words *list, const char *text)
{
	if (grow_array(&list->words, list->count, sizeof(*list->words)))
		return log_oom();
	list->words[list->count++] = text;
	return 0;
}

int selector_add_cgroup(struct selector *selector, const char *root, const char *text)
{
	char path[PATH_MAX];
	int err = cgroup_parse_in(root, text, path);

	if (err)
		return err;
	if (grow_array(&selector->cgroups, selector->cgroup_count, sizeof(*selector->cgroups)))
		return log_oom();
	selector->cgroups[selector->cgroup_count] = strdup(path);
	return selector->cgroups[selector->cgroup_count++] ? 0 : log_oom();
}

static int add_id(__u32 **ids, size_t *count, const char *key, const char *text)
{
	__u64 id;

	if (parse_number(text, INT32_MAX, &id))
		return log_usage("bad %s '%s'; give a %s's number", key, text,
				 streq(key, "pid") ? "process" : "thread");
	if (grow_array(ids, *count, sizeof(**ids)))
		return log_oom();
	(*ids)[(*count)++] = id;
	return 0;
}

static int add_app_label(struct selector *selector, const char *text)
{
	const size_t key_size = strcspn(text, "=");

	if (!key_size || !text[key_size])
		return log_usage("bad label '%s'; give KEY=VALUE, or KEY= for the samples without it",
				 text);
	if (key_size > PERFPIN_MAX_LABEL_KEY)
		return log_usage("bad label '%s'; keys of over %d bytes are not recorded", text,
				 PERFPIN_MAX_LABEL_KEY);
	if (strlen(text + key_size + 1) > PERFPIN_MAX_LABEL_VALUE)
		return log_usage("bad label '%s'; a value of over %d bytes is cut, so give its first %d and '...'",
				 text, PERFPIN_MAX_LABEL_VALUE, PERFPIN_MAX_LABEL_VALUE - 3);
	return words_add(&selector->app_labels, text);
}

static int add_trace(struct selector *selector, const char *text)
{
	__u8 id[PERFPIN_TRACE_ID_SIZE];

	if (!parse_trace_id(text, id, sizeof(id)))
		return log_usage("bad trace id '%s'; give 32 hexadecimal digits, not all zeros",
				 text);
	return words_add(&selector->traces, text);
}

int selector_set(struct selector *selector, const char *key, const char *text)
{
	for (int label = 0; label < LABELS; label++)
		if (streq(key, label_names[label]))
			return words_add(&selector->labels[label], text);
	if (streq(key, "last"))
		return take_duration(text, &selector->last_ns);
	if (streq(key, "from") || streq(key, "since"))
		return take_time(text, &selector->from_ns);
	if (streq(key, "to") || streq(key, "until"))
		return take_time(text, &selector->to_ns);
	if (streq(key, "cgroup"))
		return selector_add_cgroup(selector, "/", text);
	if (streq(key, "pid"))
		return add_id(&selector->pids, &selector->pid_count, key, text);
	if (streq(key, "tid"))
		return add_id(&selector->tids, &selector->tid_count, key, text);
	if (streq(key, "comm"))
		return words_add(&selector->comms, text);
	if (streq(key, "label"))
		return add_app_label(selector, text);
	if (streq(key, "trace"))
		return add_trace(selector, text);
	if (!streq(key, "event"))
		return -ENOKEY;
	selector->event = text;
	return 0;
}

void selector_release(struct selector *selector)
{
	while (selector->cgroup_count)
		free(selector->cgroups[--selector->cgroup_count]);
	free(selector->cgroups);
	for_each_row(list, selector->labels)
		free(list->words);
	free(selector->comms.words);
	free(selector->app_labels.words);
	free(selector->traces.words);
	free(selector->pids);
	free(selector->tids);
}

void selector_anchor(struct selector *selector, const struct status *status)
{
	__s64 end_ns = selector->to_ns ?: status_epoch_ns(status, status->now_ns);

	if (selector->last_ns)
		selector->from_ns =
			end_ns > (__s64)selector->last_ns ? end_ns - (__s64)selector->last_ns : 1;
	selector->last_ns = 0;
}

/* The hash is a sum, so that the order of the flags does not matter. */
static void select_by(struct selection *selection, const char *flag, const char *value,
		      const char *suffix)
{
	const size_t used = strlen(selection->text), room = sizeof(selection->text) - used;
	char word[PATH_MAX + 32];

	snprintf(word, sizeof(word), "--%s %s%s", flag, value, suffix);
	selection->hash += hash_bytes(0, word, strlen(word));
	if ((size_t)snprintf(selection->text + used, room, "%s%s", used ? " " : "", word) >= room)
		memcpy(selection->text + sizeof(selection->text) - sizeof("..."), "...",
		       sizeof("..."));
}

struct selection selector_describe(const struct selector *selector, const char *event)
{
	struct selection selection = {};
	char id[16];

	for (size_t i = 0; i < selector->cgroup_count; i++)
		select_by(&selection, "cgroup", selector->cgroups[i], "");
	if (selector->subtree)
		select_by(&selection, "cgroup", selector->subtree, "");
	for (int label = 0; label < LABELS; label++) {
		for (size_t i = 0; i < selector->labels[label].count; i++) {
			const char *value = selector->labels[label].words[i];

			select_by(&selection, label_names[label], value,
				  label == LABEL_UNIT && !strpbrk(value, ".*?[") ? ".service" : "");
		}
	}
	for (size_t i = 0; i < selector->pid_count; i++) {
		snprintf(id, sizeof(id), "%u", selector->pids[i]);
		select_by(&selection, "pid", id, "");
	}
	for (size_t i = 0; i < selector->tid_count; i++) {
		snprintf(id, sizeof(id), "%u", selector->tids[i]);
		select_by(&selection, "tid", id, "");
	}
	for (size_t i = 0; i < selector->comms.count; i++)
		select_by(&selection, "comm", selector->comms.words[i], "");
	for (size_t i = 0; i < selector->app_labels.count; i++)
		select_by(&selection, "label", selector->app_labels.words[i], "");
	for (size_t i = 0; i < selector->traces.count; i++)
		select_by(&selection, "trace", selector->traces.words[i], "");
	if (event)
		select_by(&selection, "event", event, "");
	selection.hash |= *selection.text != '\0';
	return selection;
}

bool selector_matches_cgroup(const struct selector *selector, const char *path)
{
	bool selected = !selector->cgroup_count;

	for (size_t i = 0; i < selector->cgroup_count; i++)
		selected |= cgroup_matches(path, selector->cgroups[i]);
	for (int label = 0; selected && label < LABELS; label++) {
		selected = !selector->labels[label].count;
		for (size_t i = 0; i < selector->labels[label].count; i++)
			selected |= label_matches(label, path, selector->labels[label].words[i]);
	}
	return selected && (!selector->subtree || cgroup_is_within(path, selector->subtree));
}

/* Whether the entry has any of the values that the list gives for the key of this member. */
static bool matches_key_of(const struct words *list, const char *member,
			   const struct perfpin_entry *entry)
{
	const size_t key_size = strcspn(member, "=");
	char key[PERFPIN_MAX_LABEL_KEY + 1] = "";
	const char *value = perfpin_entry_label(entry, memcpy(key, member, key_size)) ?: "";

	for (size_t i = 0; i < list->count; i++)
		if (strncmp(list->words[i], member, key_size + 1) == 0 &&
		    streq(list->words[i] + key_size + 1, value))
			return true;
	return false;
}

bool selector_matches_app_labels(const struct selector *selector, const struct perfpin_entry *entry)
{
	bool selected = !selector->traces.count;

	for (size_t i = 0; i < selector->traces.count; i++)
		selected |= strcasecmp(perfpin_entry_label(entry, PERFPIN_LABEL_TRACE_ID) ?: "",
				       selector->traces.words[i]) == 0;
	for (size_t i = 0; selected && i < selector->app_labels.count; i++)
		selected =
			matches_key_of(&selector->app_labels, selector->app_labels.words[i], entry);
	return selected;
}
