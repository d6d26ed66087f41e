// SPDX-License-Identifier: MIT
/* A query's parts from text, which read the same in a flag and in a URL. */
#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "query/query.h"

int take_duration(const char *text, __u64 *ret_ns)
{
	if (parse_duration(text, ret_ns) || !*ret_ns)
		return log_usage("bad duration '%s'; give one such as 500ms, 30s or 15m", text);
	return 0;
}

int take_time(const char *text, __s64 *ret_ns)
{
	if (parse_time(text, epoch_now_ns(), ret_ns))
		return log_usage("bad time '%s'; give one such as 2026-01-31T14:05:30Z, 14:05:30 or -5m",
				 text);
	/* 0 would mean that none was given. */
	*ret_ns = MAX(*ret_ns, 1);
	return 0;
}

int query_add_word(struct words *list, const char *text)
{
	if (grow_array(&list->words, list->count, sizeof(*list->words)))
		return log_oom();
	list->words[list->count++] = text;
	return 0;
}

static int add_cgroup(struct query *query, const char *text)
{
	char path[PATH_MAX];
	int err = cgroup_parse_of_host(text, path);

	if (err)
		return err;
	if (grow_array(&query->cgroups, query->cgroup_count, sizeof(*query->cgroups)))
		return log_oom();
	query->cgroups[query->cgroup_count] = strdup(path);
	return query->cgroups[query->cgroup_count++] ? 0 : log_oom();
}

static int add_pid(struct query *query, const char *text)
{
	__u64 pid;

	if (parse_number(text, INT32_MAX, &pid))
		return log_usage("bad pid '%s'; give a process's number", text);
	if (grow_array(&query->pids, query->pid_count, sizeof(*query->pids)))
		return log_oom();
	query->pids[query->pid_count++] = pid;
	return 0;
}

int query_set(struct query *query, const char *key, const char *text)
{
	for (int label = 0; label < LABELS; label++)
		if (streq(key, label_names[label]))
			return query_add_word(&query->labels[label], text);
	if (streq(key, "last"))
		return take_duration(text, &query->last_ns);
	if (streq(key, "from"))
		return take_time(text, &query->from_ns);
	if (streq(key, "to"))
		return take_time(text, &query->to_ns);
	if (streq(key, "cgroup"))
		return add_cgroup(query, text);
	if (streq(key, "pid"))
		return add_pid(query, text);
	if (streq(key, "comm"))
		return query_add_word(&query->comms, text);
	if (streq(key, "group-by"))
		return grouping_parse(&query->grouping, text);
	if (!streq(key, "event"))
		return -ENOKEY;
	query->event = text;
	return 0;
}

int query_check_namespaces(const struct query *query)
{
	/* The same number means another process in here. */
	if (query->pid_count && !in_host_pid_namespace())
		return log_error(-EXDEV,
				 "cannot select pid %u from inside a pid namespace; use --comm or --cgroup, or run perfpin in the host's (--pid=host)",
				 query->pids[0]);
	return query->cgroup_count ? cgroup_check_namespace(query->cgroups[0]) : 0;
}
