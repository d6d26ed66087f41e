// SPDX-License-Identifier: MIT
#include "agent/answers.h"

#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "loader/monitor.h"
#include "reader/history.h"
#include "reader/stores.h"
#include "reader/symbols.h"
#include "reader/threads.h"

static bool is_reader(const struct peer *peer, __u32 readers)
{
	return readers != PERFPIN_NO_READERS && peer_is_in_group(peer, readers);
}

/* Checks access anew for each request, against the loader's private copy of the settings. */
static int open_for(const struct request *request, const struct peer *peer, const char *name,
		    struct monitor *monitor)
{
	char directory[PATH_MAX];
	struct stat status;
	int err;

	if (!monitor_name_is_valid(name) ||
	    format_path(directory, "%s/%s", pins_root(request->root), name))
		return -ENOENT;
	err = monitor_open(monitor, directory);
	if (err)
		return err;
	if (stat(directory, &status))
		return negative_errno();
	if (peer->credentials.uid == 0 || peer->credentials.uid == status.st_uid ||
	    is_reader(peer, monitor->meta.config.readers))
		return 0;
	return -EACCES;
}

static int find_next_name(const struct request *request, const struct peer *peer,
			  char name[static PERFPIN_NAME_SIZE])
{
	while (pins_next_name(request->root, name) == 0) {
		AUTO(monitor_release) struct monitor monitor;

		monitor_init(&monitor);
		if (open_for(request, peer, name, &monitor) == 0)
			return 0;
	}
	memset(name, 0, PERFPIN_NAME_SIZE);
	return -ENOENT;
}

/* Only single files are passed: a directory's descriptor would lead out of the peer's container. */
static int open_symbols(const struct request *request, const struct perfpin_meta *meta,
			const struct handoff *message)
{
	char directory[PATH_MAX];
	int err = cache_directory(cache_choose(request->cache, meta->cache), meta->config.readers,
				  directory);

	if (err)
		return err;
	if (message->operation == HANDOFF_CONTAINERS)
		return cache_open(directory, containers_file(meta->name).text);
	return cache_open(directory, message->operation == HANDOFF_FILE_NAMES ?
					     file_key(&message->file).text :
					     KERNEL_SYMBOLS);
}

/* A peer in a cgroup namespace cannot see its own path on the host. */
static int open_peer_cgroup(const struct peer *peer)
{
	char pid[16], path[PATH_MAX];

	/* The pid is 0 for a peer outside this pid namespace, and /proc has no such entry. */
	snprintf(pid, sizeof(pid), "%d", peer->credentials.pid);
	if (!in_host_cgroup_namespace() || cgroup_of_process(pid, "", path))
		return -EXDEV;
	return text_to_file(path);
}

static int only(int fd, int fds[static 1])
{
	fds[0] = fd;
	return fd < 0 ? fd : 1;
}

/* Returns how many descriptors it has opened for the reply. */
static int open_answer(const struct request *request, const struct peer *peer,
		       const struct handoff *message, int fds[static SHARED_MAPS])
{
	AUTO(monitor_release) struct monitor monitor;
	int err;

	monitor_init(&monitor);
	err = open_for(request, peer, message->name, &monitor);
	switch (message->operation) {
	case HANDOFF_MAPS:
		for (int i = 0; !err && i < SHARED_MAPS; i++)
			fds[i] = TAKE_FD(monitor.fds[i]);
		return err ?: SHARED_MAPS;
	case HANDOFF_STORE:
		if (err || message->store >= STORES)
			return err ?: -ENOENT;
		return store_open_pins(monitor.directory, message->store, fds) ?: STORE_MAPS;
	case HANDOFF_HISTORY:
		return err ?: history_open_pins(monitor.directory, fds) ?: HISTORY_FDS;
	case HANDOFF_KERNEL_NAMES:
	case HANDOFF_FILE_NAMES:
	case HANDOFF_CONTAINERS:
		return err ?: only(open_symbols(request, &monitor.meta, message), fds);
	case HANDOFF_OWN_CGROUP:
		return err ?: only(open_peer_cgroup(peer), fds);
	case HANDOFF_THREADS:
		return err   ?:
			       only(threads_open_pin(monitor.directory, monitor.meta.generation),
				    fds);
	default:
		return -EOPNOTSUPP;
	}
}

static bool asks_for_symbols(const struct handoff *message)
{
	return message->operation == HANDOFF_KERNEL_NAMES ||
	       message->operation == HANDOFF_FILE_NAMES;
}

bool answer_reader(const struct request *request, struct peer *peer, struct handoff message,
		   bool may_defer)
{
	int fds[SHARED_MAPS], count;

	if (message.version != HANDOFF_VERSION)
		count = -EPROTO;
	else if (message.reserved)
		count = -EOPNOTSUPP;
	else if (message.operation == HANDOFF_NEXT_NAME)
		count = find_next_name(request, peer, message.name);
	else
		count = open_answer(request, peer, &message, fds);
	if (may_defer && count == -ENOENT && asks_for_symbols(&message))
		return false;
	peer_reply(peer, message, MIN(count, 0), fds, MAX(count, 0));
	while (count > 0)
		close(fds[--count]);
	return true;
}
