// SPDX-License-Identifier: MIT
#include "query/source.h"

#include <grp.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/files.h"
#include "base/log.h"
#include "query/view.h"
#include "reader/reader.h"

static int explain_no_access(const char *root, const char *name)
{
	const struct group *group;
	char path[PATH_MAX];
	struct stat status;

	if (format_path(path, "%s/%s", root, name) || stat(path, &status))
		return log_error(-EACCES,
				 "not allowed to enter %s; ask its owner to open it with 'chmod a+x'",
				 root);
	if (!(status.st_mode & S_IRWXG))
		return log_error(-EACCES,
				 "not allowed to read monitor '%s'; its owner can share it with 'perfpin upgrade %s --readers GROUP'",
				 name, name);
	group = getgrgid(status.st_gid);
	return log_error(-EACCES,
			 "not allowed to read monitor '%s'; join its readers, the group %s (%u)",
			 name, group ? group->gr_name : "without a name", status.st_gid);
}

int explain_no_agent(int err, const char *socket)
{
	if (err == -ECONNREFUSED)
		return log_error(err,
				 "no agent listens at %s; start one with 'sudo perfpin agent --socket %s'",
				 socket, socket);
	return log_errno(err, "cannot ask the agent at %s", socket);
}

int explain_agent_error(int err, const char *socket, const char *name)
{
	if (err == -ENOENT)
		return log_error(err,
				 "the agent has no monitor '%s'; see 'perfpin list --socket %s'",
				 name, socket);
	if (err == -EACCES)
		return log_error(err,
				 "not allowed to read monitor '%s' through %s; join its readers group, or ask to be made a tenant",
				 name, socket);
	if (err == -EBUSY)
		return log_error(err,
				 "the agent has too many requests from this tenant; make fewer at once");
	if (err == -ETIME || err == -EFBIG)
		return log_error(err,
				 "this tenant's data is more than the agent gives at once; use 'perfpin snapshot --last' with a short time");
	if (err == -EREMOTEIO)
		return log_error(err,
				 "the agent could not run the burst; ask its operator, whose log has the cause");
	return explain_no_agent(err, socket);
}

static int ask_own_cgroup(const char *socket, const char *name, char path[static PATH_MAX])
{
	struct handoff message = { .operation = HANDOFF_OWN_CGROUP };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	AUTO(close_fd) int fd = -1;
	int err = agent_connect(socket, &agent);
	ssize_t size;

	if (err)
		return err;
	snprintf(message.name, sizeof(message.name), "%s", name);
	err = agent_ask(&agent, &message, &fd, 1);
	if (err)
		return err;
	size = pread(fd, path, PATH_MAX - 1, 0);
	if (size < 0)
		return negative_errno();
	path[size] = '\0';
	return 0;
}

int source_find_cgroup_root(const struct source_options *options, char root[static PATH_MAX])
{
	const char *name = options->name ?: PERFPIN_DEFAULT_NAME;
	char own[PATH_MAX];
	int err = ask_own_cgroup(options->socket, name, own);

	if (err == -EOPNOTSUPP || err == -EXDEV)
		return log_error(-EXDEV,
				 "the agent cannot place a path from inside a cgroup namespace; run an agent of this version in the host's pid and cgroup namespaces, or use --unit, --container or --pod");
	if (err)
		return explain_agent_error(err, options->socket, name);
	if (cgroup_namespace_root(own, root))
		return log_error(-EXDEV,
				 "cannot select a cgroup from inside a cgroup namespace that this process is not below; enter the namespace's cgroup too, or use --unit, --container or --pod");
	return 0;
}

int source_adopt_snapshot(struct source *source, const struct snapshot_info *info, int err)
{
	return err ? explain_bad_snapshot(err, info->path, info->is_optional ? "warning: " : "") :
		     source_refresh(source);
}

static size_t latest_snapshot(const struct snapshot_list *snapshots)
{
	size_t latest = 0;

	for (size_t i = 0; i < snapshots->count; i++)
		if (snapshot_end(&snapshots->all[i]) >= snapshot_end(&snapshots->all[latest]))
			latest = i;
	return latest;
}

static void close_readers(struct source *source)
{
	status_release(&source->status);
	perfpin_reader_close(source_whole(source));
	source->reader = source->whole = NULL;
}

int source_open_latest(struct source *source)
{
	struct snapshot_list *snapshots = &source->snapshots;
	int err;

	close_readers(source);
	for (;;) {
		const struct snapshot_info *latest;

		source->last_snapshot = latest_snapshot(snapshots);
		latest = &snapshots->all[source->last_snapshot];
		err = snapshot_info_open(latest, false, &source->reader);
		err = source_adopt_snapshot(source, latest, err);
		if (!err || !latest->is_optional || snapshots->count == 1)
			return err;
		snapshot_list_remove(snapshots, source->last_snapshot);
		err = snapshot_list_add_times(snapshots, 0, 0);
		if (err)
			return err;
	}
}

int source_add_times(struct source *source, const struct selector *selector)
{
	struct snapshot_list *snapshots = &source->snapshots;
	const char *open_path;
	int err;

	if (!snapshots->unread_count)
		return 0;
	open_path = snapshots->all[source->last_snapshot].path;
	err = snapshot_list_add_times(snapshots, selector->from_ns, selector->to_ns);
	for (size_t i = 0; i < snapshots->count; i++)
		if (snapshots->all[i].path == open_path)
			source->last_snapshot = i;
	return err;
}

int source_open(const struct source_options *options, struct source *source)
{
	const char *root = pins_root(options->root), *name = options->name ?: PERFPIN_DEFAULT_NAME;
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .root = root,
						  .name = name,
						  .flags = READ_WHOLE_STACKS,
						  .socket = options->socket,
						  .cache = options->cache };
	int err;

	if (options->inputs.count) {
		err = snapshot_list_choose(&options->inputs, options->name, options->is_base,
					   &source->snapshots);
		if (err)
			return err;
		return source_open_latest(source);
	}
	if (options->burst_ns)
		return source_open_burst(options, source);
	err = perfpin_reader_open(&opts, &source->reader);
	if (err && err != -EPROTO && options->socket)
		return explain_agent_error(err, options->socket, name);
	switch (err) {
	case 0:
		return source_refresh(source);
	case -ENOENT:
		return log_error(err,
				 "there is no monitor '%s' in %s; see 'perfpin list', or start one with 'sudo perfpin start'",
				 name, root);
	case -EACCES:
		return explain_no_access(root, name);
	case -EPROTO:
		return log_error(err,
				 "monitor '%s' is of another ABI version than %d; read it with the perfpin that started it",
				 name, PERFPIN_ABI_VERSION);
	case -EBADMSG:
		return log_error(err, "%s/%s is not a perfpin monitor; see 'perfpin list'", root,
				 name);
	case -EPERM:
		return log_error(err,
				 "cannot open monitor '%s': the bpf() system call is forbidden here; use --socket with an agent, or allow it in the seccomp profile",
				 name);
	default:
		return log_errno(err, "cannot open monitor '%s' in %s", name, root);
	}
}

int source_refresh(struct source *source)
{
	status_release(&source->status);
	return status_read(source->reader, &source->status) ? log_oom() : 0;
}

int source_use_store(struct source *source, const char *event)
{
	const enum perfpin_store store = store_of_event(event);
	struct perfpin_reader *whole = source_whole(source), *reader = whole;
	const int missing = reader_open_store(whole, store, &reader);
	int err;

	if (missing && missing != -ENOMSG)
		return log_errno(missing, "cannot read the %s of monitor '%s'",
				 store_types[store].name, source->status.meta.name);
	if (reader == source->reader)
		return missing;
	source->whole = whole;
	source->reader = reader;
	err = source_refresh(source);
	return err ? err : missing;
}

int source_try_store(struct source *source, const char *event)
{
	int err = source_use_store(source, event);

	return err == -ENOMSG ? 0 : err;
}

static const char *default_event(struct source *source)
{
	const struct status *status = &source->status;
	const char *taken_with =
		status->snapshot ? strstr(status->snapshot->selectors, "--event ") : NULL;
	const bool samples_nothing = !config_has_perf_events(&status->meta.config);

	for_each_extra_store(store) {
		const char *event = store_types[store].event;

		if (taken_with && streq(taken_with + strlen("--event "), event))
			return event;
		if (!taken_with && samples_nothing && store != PERFPIN_STORE_EXITS &&
		    reader_store(source_whole(source), store))
			return event;
	}
	return NULL;
}

int source_choose_store(struct source *source, struct selector *selector)
{
	if (!selector->event)
		selector->event = default_event(source);
	return source_try_store(source, selector->event);
}

void source_close(struct source *source)
{
	close_readers(source);
	snapshot_list_release(&source->snapshots);
}
