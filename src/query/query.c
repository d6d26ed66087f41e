// SPDX-License-Identifier: MIT
#include "query/query.h"

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/log.h"
#include "pmu/parse.h"

void query_release(struct query *query)
{
	while (query->cgroup_count)
		free(query->cgroups[--query->cgroup_count]);
	free(query->cgroups);
	for_each_row(list, query->labels)
		free(list->words);
	free(query->comms.words);
	free(query->symbol_options.directories.words);
	free(query->pids);
}

/* A time before the boot becomes 1, because 0 means that none was given. */
static __u64 to_monitor_clock(const struct status *status, __s64 epoch_ns)
{
	return epoch_ns > status->epoch_offset_ns ? (__u64)epoch_ns - status->epoch_offset_ns : 1;
}

/* An exact name comes first: "cycles" also fits "cycles:u". */
bool query_find_event(struct query *query, const struct perfpin_meta *meta)
{
	for (int exact = 1; query->event && exact >= 0; exact--) {
		for_each_event(event, meta->config.events) {
			query->event_index = event - meta->config.events;
			if (exact ? streq(event->name, query->event) :
				    event_name_fits(event->name, query->event))
				return true;
		}
	}
	return !query->event;
}

void query_anchor(struct query *query, const struct status *status)
{
	__s64 end_ns = query->to_ns ?: status_epoch_ns(status, status->now_ns);

	if (query->last_ns)
		query->from_ns =
			end_ns > (__s64)query->last_ns ? end_ns - (__s64)query->last_ns : 1;
	query->last_ns = 0;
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

struct selection query_selection(const struct query *query, const char *event)
{
	struct selection selection = {};
	char pid[16];

	for (size_t i = 0; i < query->cgroup_count; i++)
		select_by(&selection, "cgroup", query->cgroups[i], "");
	if (query->subtree)
		select_by(&selection, "cgroup", query->subtree, "");
	for (int label = 0; label < LABELS; label++) {
		for (size_t i = 0; i < query->labels[label].count; i++) {
			const char *value = query->labels[label].words[i];

			select_by(&selection, label_names[label], value,
				  label == LABEL_UNIT && !strpbrk(value, ".*?[") ? ".service" : "");
		}
	}
	for (size_t i = 0; i < query->pid_count; i++) {
		snprintf(pid, sizeof(pid), "%u", query->pids[i]);
		select_by(&selection, "pid", pid, "");
	}
	for (size_t i = 0; i < query->comms.count; i++)
		select_by(&selection, "comm", query->comms.words[i], "");
	if (event)
		select_by(&selection, "event", event, "");
	selection.hash |= *selection.text != '\0';
	return selection;
}

int query_resolve(struct query *query, const struct status *status, struct interval *ret)
{
	const struct perfpin_meta *meta = &status->meta;

	if (!query_find_event(query, meta))
		return log_error(-ENOENT,
				 "monitor '%s' samples %s, not %s; choose among those, or leave out -e",
				 meta->name, describe_sampling(&meta->config).text, query->event);
	query_anchor(query, status);
	if (query->from_ns && query->to_ns && query->from_ns >= query->to_ns)
		return log_usage("the interval from %s to %s is empty; give the earlier time to --from",
				 format_time(query->from_ns).text, format_time(query->to_ns).text);
	ret->from_ns = query->from_ns ? to_monitor_clock(status, query->from_ns) : 0;
	ret->to_ns = query->to_ns ? to_monitor_clock(status, query->to_ns) : FOREVER;
	return 0;
}

bool query_selects_cgroup(const struct query *query, const char *path)
{
	bool selected = !query->cgroup_count;

	for (size_t i = 0; i < query->cgroup_count; i++)
		selected |= cgroup_matches(path, query->cgroups[i]);
	for (int label = 0; selected && label < LABELS; label++) {
		selected = !query->labels[label].count;
		for (size_t i = 0; i < query->labels[label].count; i++)
			selected |= label_matches(label, path, query->labels[label].words[i]);
	}
	return selected && (!query->subtree || cgroup_is_within(path, query->subtree));
}

bool query_selects(const struct query *query, const struct perfpin_entry *entry)
{
	bool comm = !query->comms.count, pid = !query->pid_count;

	/* The kernel keeps only the start of a long name. */
	for (size_t i = 0; i < query->comms.count; i++)
		comm |= strncmp(entry->comm, query->comms.words[i], PERFPIN_COMM_SIZE - 1) == 0;
	for (size_t i = 0; i < query->pid_count; i++)
		pid |= entry->pid == query->pids[i];
	return comm && pid && query_selects_event(query, entry->event) &&
	       query_selects_cgroup(query, entry->cgroup);
}

void query_warn_of_gaps(const struct status *status, struct interval interval, __u64 since_ns)
{
	__u64 started_ns = status->meta.started_ns;
	struct perfpin_cpus gapped = {};

	if (since_ns > MAX(interval.from_ns, started_ns))
		log_warning("the requested time is %s retained: some samples before %s have been overwritten; a larger --memory keeps more",
			    since_ns < interval.to_ns ? "only partly" : "no longer fully",
			    status_time(status, since_ns).text);
	else if (interval.from_ns ? interval.from_ns < started_ns : interval.to_ns <= started_ns)
		log_warning("the requested time is %s retained: the monitor started at %s",
			    started_ns < interval.to_ns ? "only partly" : "not",
			    status_time(status, started_ns).text);

	for (__u32 i = 0; i < status->meta.layout.banks; i++) {
		const struct cpu_status *cpu = &status->cpus[i];

		if ((cpu->state == CPU_SILENT && cpu->alive_ns < interval.to_ns) ||
		    cpu->bank.health.gap_end_ns > interval.from_ns)
			cpus_add(&gapped, cpu->bank.health.cpu);
	}
	if (status->total.throttled_ns > interval.from_ns)
		log_warning("the kernel has throttled the sampling to kernel.perf_event_max_sample_rate; see 'perfpin status %s'",
			    status->meta.name);
	if (cpus_count(&gapped))
		log_warning("CPU %s was not measured all of the time; see 'perfpin status %s'",
			    cpus_format(&gapped).text, status->meta.name);
}
