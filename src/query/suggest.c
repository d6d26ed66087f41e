// SPDX-License-Identifier: MIT
#include "query/suggest.h"

#include "base/cgroups.h"
#include "base/dict.h"
#include "base/log.h"
#include "base/text.h"

/* The distinct values that samples have for one selector. */
struct values {
	struct dict known;
	struct words all;
};

struct sampled {
	struct values cgroups;
	struct values comms;
	struct dict pids;
	const struct selector *selector;
	bool has_app_labels;
	bool matches_app_labels;
};

static void values_release(struct values *values)
{
	dict_clear(&values->known, NULL);
	free(values->all.words);
}

static void sampled_release(struct sampled *sampled)
{
	values_release(&sampled->cgroups);
	values_release(&sampled->comms);
	dict_clear(&sampled->pids, NULL);
}

static int add_value(struct values *values, const char *text, size_t length)
{
	bool created;
	char *copy = dict_get(&values->known, text, length, length + 1, &created);

	if (!copy)
		return -ENOMEM;
	return created ? words_add(&values->all, memcpy(copy, text, length)) : 0;
}

static int add_entry(const struct perfpin_entry *entry, void *context)
{
	struct sampled *sampled = context;
	const char *cgroup = entry->cgroup;
	int err = add_value(&sampled->comms, entry->comm, strlen(entry->comm));

	sampled->has_app_labels |= entry->label_count;
	sampled->matches_app_labels |= selector_matches_app_labels(sampled->selector, entry);
	/* The ancestors can be selected too. */
	for (size_t length = 1; !err && length <= strlen(cgroup); length++)
		if (!cgroup[length] || cgroup[length] == '/')
			err = add_value(&sampled->cgroups, cgroup, length);
	if (!err && !dict_get(&sampled->pids, &entry->pid, sizeof(entry->pid), 0, NULL))
		return -ENOMEM;
	return err;
}

static int add_part(struct part *part, void *context)
{
	const struct interval interval = part->query.interval;

	return perfpin_reader_counts(part->source->reader,
				     rounddown(interval.from_ns,
					       part->source->status.meta.config.window_ns),
				     interval.to_ns, add_entry, context);
}

/* A name that contains the typed one is meant, or else one that a few typos would explain. */
static void warn_of_value(const char *flag, const char *typed, const struct words *candidates)
{
	struct nearest nearest = { .typed = typed };
	const char *meant = NULL;

	for (size_t i = 0; i < candidates->count; i++) {
		const char *candidate = candidates->words[i];

		nearest_consider(&nearest, candidate);
		if (strcasestr(candidate, typed) && (!meant || strlen(candidate) < strlen(meant)))
			meant = candidate;
	}
	if (!meant && nearest.best && nearest.distance <= 2 + strlen(typed) / 12)
		meant = nearest.best;
	if (meant)
		log_warning("no sample matches --%s %s; did you mean %s?", flag, typed, meant);
	else
		log_warning("no sample matches --%s %s; --group-by %s lists those that have samples",
			    flag, typed, flag);
}

static void check_cgroup(const struct sampled *sampled, const char *typed)
{
	for (size_t i = 0; i < sampled->cgroups.all.count; i++)
		if (cgroup_matches(sampled->cgroups.all.words[i], typed))
			return;
	warn_of_value("cgroup", typed, &sampled->cgroups.all);
}

static void check_label(const struct sampled *sampled, int label, const char *typed)
{
	AUTO(values_release) struct values names = {};
	struct labels labels;

	for (size_t i = 0; i < sampled->cgroups.all.count; i++) {
		const char *path = sampled->cgroups.all.words[i], *name = labels.of[label], *dot;

		if (label_matches(label, path, typed))
			return;
		labels_of(path, &labels);
		dot = strrchr(name, '.');
		/* People leave ".service" off, so compare without it unless they gave a suffix. */
		if (dot && streq(dot, ".service") && !strchr(typed, '.'))
			add_value(&names, name, dot - name);
		else if (*name)
			add_value(&names, name, strlen(name));
		if (label == LABEL_POD || label == LABEL_CONTAINER) {
			name = labels.of[label == LABEL_POD ? LABEL_POD_NAME : LABEL_CONTAINER_NAME];
			if (*name)
				add_value(&names, name, strlen(name));
		}
	}
	warn_of_value(label_names[label], typed, &names.all);
}

static void check_comm(const struct sampled *sampled, const char *typed)
{
	for (size_t i = 0; i < sampled->comms.all.count; i++)
		if (strncmp(sampled->comms.all.words[i], typed, PERFPIN_COMM_SIZE - 1) == 0)
			return;
	warn_of_value("comm", typed, &sampled->comms.all);
}

static void check_pid(struct sampled *sampled, __u32 pid)
{
	bool is_new = false;

	dict_get(&sampled->pids, &pid, sizeof(pid), 0, &is_new);
	if (is_new)
		log_warning("no sample matches --pid %u; for a thread's id, give --tid", pid);
}

static void check_app_labels(const struct sampled *sampled, const struct perfpin_meta *meta)
{
	if (sampled->has_app_labels)
		log_warning(
			"no sample has those labels; --group-by labels lists those that samples have");
	else if (meta->config.later[PERFPIN_CONFIG_APP_LABELS])
		log_warning("no sample has any labels; a program's are read once 'perfpin sync %s' or the agent has seen it",
			    meta->name);
	else
		log_warning("monitor '%s' reads no labels; run 'perfpin upgrade %s --app-labels'",
			    meta->name, meta->name);
}

void warn_of_unmatched_selectors(struct source *source, const struct selector *selector)
{
	AUTO(sampled_release) struct sampled sampled = { .selector = selector };
	bool was_quiet;
	int err;

	if (!selector_describe(selector, NULL).hash)
		return;
	was_quiet = TAKE(source->quiet, true);
	err = source_each(source, selector, false, add_part, &sampled);
	source->quiet = was_quiet;
	/* With no samples at all in that time, the names are not to blame. */
	if (err || !sampled.pids.count)
		return;
	for (size_t i = 0; i < selector->cgroup_count; i++)
		check_cgroup(&sampled, selector->cgroups[i]);
	for (int label = 0; label < LABELS; label++)
		for (size_t i = 0; i < selector->labels[label].count; i++)
			check_label(&sampled, label, selector->labels[label].words[i]);
	for (size_t i = 0; i < selector->comms.count; i++)
		check_comm(&sampled, selector->comms.words[i]);
	for (size_t i = 0; i < selector->pid_count; i++)
		check_pid(&sampled, selector->pids[i]);
	if ((selector->app_labels.count || selector->traces.count) && !sampled.matches_app_labels)
		check_app_labels(&sampled, &source->status.meta);
}
