// SPDX-License-Identifier: MIT
/* The server never waits for a client. One that does not read its replies is dropped. */
#include "agent/server.h"

#include <linux/sockios.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "reader/handoff.h"
#include "reader/history.h"
#include "reader/stores.h"
#include "reader/symbols.h"
#include "reader/threads.h"

#define MAX_CLIENTS 512
#define MAX_GROUPS  4096
/* A client may leave only a few replies unread, because each can keep descriptors in flight. */
#define MAX_UNREAD_BYTES 4096

enum {
	POLL_EVENTS,
	POLL_LISTENER,
	POLL_CLIENTS
};

struct client {
	int fd;
	struct ucred peer;
	bool wants_wake;
	bool is_deferred;
	struct handoff message;
};

struct server {
	const struct request *request;
	const char *path; /* set once this process has created the socket */
	int listener;
	int events;
	pthread_t thread;
	bool is_running;
	atomic_bool stopping, must_wake, expects_symbols, has_new_symbols;
	struct client clients[MAX_CLIENTS]; /* oldest first */
	size_t count;
};

static bool is_member(const struct client *client, gid_t group)
{
	gid_t groups[MAX_GROUPS];
	socklen_t size = sizeof(groups);

	if (group == PERFPIN_NO_READERS || client->peer.gid == group)
		return group != PERFPIN_NO_READERS;
	if (getsockopt(client->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return true;
	return false;
}

/* Checks access anew for each request, against the loader's private copy of the settings. */
static int open_for(const struct server *server, const struct client *client, const char *name,
		    struct monitor *monitor)
{
	char directory[PATH_MAX];
	struct stat status;
	int err;

	if (!monitor_name_is_valid(name) ||
	    format_path(directory, "%s/%s", pins_root(server->request->root), name))
		return -ENOENT;
	err = monitor_open(monitor, directory);
	if (err)
		return err;
	if (stat(directory, &status))
		return negative_errno();
	if (client->peer.uid == 0 || client->peer.uid == status.st_uid ||
	    is_member(client, monitor->meta.config.readers))
		return 0;
	return -EACCES;
}

static void reply(struct client *client, struct handoff message, int err, const int *fds,
		  size_t count)
{
	union handoff_rights rights = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(int)),
						    .cmsg_level = SOL_SOCKET,
						    .cmsg_type = SCM_RIGHTS } };
	struct msghdr header = { .msg_iov = &(struct iovec){ .iov_base = &message,
							     .iov_len = sizeof(message) },
				 .msg_iovlen = 1 };
	int unread = 0;

	message.version = HANDOFF_VERSION;
	message.error = err;
	if (!err && count) {
		memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
		header.msg_control = &rights;
		header.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	if (ioctl(client->fd, SIOCOUTQ, &unread) || unread > MAX_UNREAD_BYTES ||
	    sendmsg(client->fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		close_fd(&client->fd);
}

static int find_next_name(const struct server *server, const struct client *client,
			  char name[static PERFPIN_NAME_SIZE])
{
	while (pins_next_name(server->request->root, name) == 0) {
		AUTO(monitor_release) struct monitor monitor;

		monitor_init(&monitor);
		if (open_for(server, client, name, &monitor) == 0)
			return 0;
	}
	memset(name, 0, PERFPIN_NAME_SIZE);
	return -ENOENT;
}

/* Only single files are passed: a directory's descriptor would lead out of the peer's container. */
static int open_symbols(const struct server *server, const struct perfpin_meta *meta,
			const struct handoff *message)
{
	char directory[PATH_MAX];
	int err = cache_directory(cache_choose(server->request->cache, meta->cache),
				  meta->config.readers, directory);

	if (err)
		return err;
	if (message->operation == HANDOFF_CONTAINERS)
		return cache_open(directory, containers_file(meta->name).text);
	return cache_open(directory, message->operation == HANDOFF_FILE_NAMES ?
					     file_key(&message->file).text :
					     KERNEL_SYMBOLS);
}

/*
 * A peer in a cgroup namespace cannot see its own path on the host. The path goes in a file,
 * because it may not fit in a message.
 */
static int open_peer_cgroup(const struct client *client)
{
	AUTO(close_fd) int fd = -1;
	char pid[16], path[PATH_MAX];

	/*
	 * The pid is 0 for a peer outside this process's pid namespace, and /proc has no such
	 * entry.
	 */
	snprintf(pid, sizeof(pid), "%d", client->peer.pid);
	if (!in_host_cgroup_namespace() || cgroup_of_process(pid, "", path))
		return -EXDEV;
	fd = memfd_create("cgroup", MFD_CLOEXEC);
	if (fd < 0 || pwrite(fd, path, strlen(path), 0) < 0)
		return negative_errno();
	return TAKE_FD(fd);
}

static void answer_with_store(struct client *client, const struct monitor *monitor, int err)
{
	const __u32 store = client->message.store;
	int fds[STORE_MAPS];

	if (!err)
		err = store < STORES ? store_open_pins(monitor->directory, store, fds) : -ENOENT;
	reply(client, client->message, err, fds, STORE_MAPS);
	for (int i = 0; !err && i < STORE_MAPS; i++)
		close(fds[i]);
}

static void answer_with_history(struct client *client, const struct monitor *monitor, int err)
{
	int fds[HISTORY_FDS];

	if (!err)
		err = history_open_pins(monitor->directory, fds);
	reply(client, client->message, err, fds, HISTORY_FDS);
	for (int i = 0; !err && i < HISTORY_FDS; i++)
		close(fds[i]);
}

static void answer(struct server *server, struct client *client, bool may_defer)
{
	AUTO(monitor_release) struct monitor monitor;
	struct handoff *message = &client->message;
	AUTO(close_fd) int fd = -1;
	int err;

	monitor_init(&monitor);
	switch (message->version == HANDOFF_VERSION && !message->reserved ? message->operation :
									    0) {
	case HANDOFF_MAPS:
		err = open_for(server, client, message->name, &monitor);
		reply(client, *message, err, monitor.fds, SHARED_MAPS);
		break;
	case HANDOFF_STORE:
		err = open_for(server, client, message->name, &monitor);
		answer_with_store(client, &monitor, err);
		break;
	case HANDOFF_HISTORY:
		err = open_for(server, client, message->name, &monitor);
		answer_with_history(client, &monitor, err);
		break;
	case HANDOFF_NEXT_NAME:
		err = find_next_name(server, client, message->name);
		reply(client, *message, err, NULL, 0);
		break;
	case HANDOFF_KERNEL_NAMES:
	case HANDOFF_FILE_NAMES:
		err = open_for(server, client, message->name, &monitor);
		fd = err ? err : open_symbols(server, &monitor.meta, message);
		client->is_deferred = may_defer && !err && fd == -ENOENT;
		if (!client->is_deferred)
			reply(client, *message, MIN(fd, 0), &fd, 1);
		break;
	case HANDOFF_CONTAINERS:
		err = open_for(server, client, message->name, &monitor);
		fd = err ? err : open_symbols(server, &monitor.meta, message);
		reply(client, *message, MIN(fd, 0), &fd, 1);
		break;
	case HANDOFF_OWN_CGROUP:
		err = open_for(server, client, message->name, &monitor);
		fd = err ? err : open_peer_cgroup(client);
		reply(client, *message, MIN(fd, 0), &fd, 1);
		break;
	case HANDOFF_THREADS:
		err = open_for(server, client, message->name, &monitor);
		fd = err ? err : threads_open_pin(monitor.directory, monitor.meta.generation);
		reply(client, *message, MIN(fd, 0), &fd, 1);
		break;
	case HANDOFF_WAKE:
		client->wants_wake = true;
		break;
	default:
		reply(client, *message, message->version == HANDOFF_VERSION ? -EOPNOTSUPP : -EPROTO,
		      NULL, 0);
	}
}

/* Reads only one request, so that a flood from one client cannot starve the others. */
static void listen_to(struct server *server, struct client *client)
{
	ssize_t size = recv(client->fd, &client->message, sizeof(client->message),
			    MSG_DONTWAIT | MSG_TRUNC);

	if (size < 0 && errno == EAGAIN)
		return;
	if (size < (ssize_t)sizeof(client->message.version) || client->is_deferred ||
	    (size != sizeof(client->message) && client->message.version <= HANDOFF_VERSION)) {
		close_fd(&client->fd);
		return;
	}
	client->message.name[sizeof(client->message.name) - 1] = '\0';
	answer(server, client, server->expects_symbols);
}

static void handle_events(struct server *server)
{
	bool must_wake = atomic_exchange(&server->must_wake, false);
	bool has_new_symbols = atomic_exchange(&server->has_new_symbols, false);

	for (struct client *client = server->clients; client < server->clients + server->count;
	     client++) {
		if (has_new_symbols && client->is_deferred)
			answer(server, client, false);
		if (must_wake && TAKE(client->wants_wake, false))
			reply(client, (struct handoff){ .operation = HANDOFF_WAKE }, 0, NULL, 0);
	}
}

static void remove_closed(struct server *server)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->count; i++)
		if (server->clients[i].fd >= 0)
			server->clients[kept++] = server->clients[i];
	server->count = kept;
}

/* Closes the oldest connection of the user who has the most. That reader keeps its maps. */
static void make_room(struct server *server)
{
	struct client *victim = server->clients, *end = server->clients + server->count;
	size_t most = 0;

	for (struct client *client = server->clients;
	     client < end && most <= (size_t)(end - client); client++) {
		size_t held = 0;

		for (const struct client *other = client; other < end; other++)
			held += other->peer.uid == client->peer.uid;
		if (held > most) {
			most = held;
			victim = client;
		}
	}
	close_fd(&victim->fd);
	remove_closed(server);
}

static void admit(struct server *server)
{
	struct client client = { .fd = accept4(server->listener, NULL, NULL,
					       SOCK_CLOEXEC | SOCK_NONBLOCK) };

	if (server->count == MAX_CLIENTS || (client.fd < 0 && errno == EMFILE && server->count))
		make_room(server);
	if (getsockopt(client.fd, SOL_SOCKET, SO_PEERCRED, &client.peer,
		       &(socklen_t){ sizeof(client.peer) }))
		close_fd(&client.fd);
	else
		server->clients[server->count++] = client;
}

static void *serve(void *context)
{
	struct pollfd polled[POLL_CLIENTS + MAX_CLIENTS];
	struct server *server = context;
	eventfd_t count;

	polled[POLL_EVENTS] = (struct pollfd){ .fd = server->events, .events = POLLIN };
	polled[POLL_LISTENER] = (struct pollfd){ .fd = server->listener, .events = POLLIN };
	while (!server->stopping) {
		for (size_t i = 0; i < server->count; i++)
			polled[POLL_CLIENTS + i] =
				(struct pollfd){ .fd = server->clients[i].fd, .events = POLLIN };
		if (poll(polled, POLL_CLIENTS + server->count, -1) < 0)
			continue;
		for (size_t i = 0; i < server->count; i++)
			if (polled[POLL_CLIENTS + i].revents)
				listen_to(server, &server->clients[i]);
		if (eventfd_read(server->events, &count) == 0)
			handle_events(server);
		remove_closed(server);
		if (polled[POLL_LISTENER].revents)
			admit(server);
	}
	return NULL;
}

/* Removes the socket that a killed agent left behind, and refuses anything else at the path. */
static int clear_path(const char *path)
{
	AUTO(agent_close) struct agent other = NO_AGENT;
	struct stat status;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return log_error(-EEXIST, "%s exists and is no socket; give --socket another path",
				 path);
	if (agent_connect(path, &other) != -ECONNREFUSED || errno == EPROTOTYPE)
		return log_error(-EADDRINUSE,
				 "something listens at %s already; stop it, or give --socket another path",
				 path);
	unlink(path);
	return 0;
}

static int open_listener(struct server *server, const char *path)
{
	struct sockaddr_un address;
	mode_t mask;
	int err;

	if (handoff_address(path, &address))
		return log_usage("a socket's path has 1 to %zu bytes; give --socket another",
				 sizeof(address.sun_path) - 1);
	err = clear_path(path);
	if (err)
		return err;
	server->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Anyone may connect, because the peer's credentials are checked for each monitor. */
	mask = umask(0111);
	err = bind(server->listener, (struct sockaddr *)&address, sizeof(address)) ?
		      negative_errno() :
		      0;
	umask(mask);
	if (err)
		return log_errno(err, "cannot make the socket %s", path);
	server->path = path;
	return listen(server->listener, SOMAXCONN) ?
		       log_errno(negative_errno(), "cannot listen at %s", path) :
		       0;
}

int server_start(const struct request *request, const char *path, struct server **ret)
{
	AUTO(stop_server) struct server *server = calloc(1, sizeof(*server));
	int err;

	if (!server)
		return log_oom();
	server->request = request;
	server->listener = -1;
	server->events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = open_listener(server, path);
	if (err)
		return err;
	err = server->events < 0 ? -EMFILE : -pthread_create(&server->thread, NULL, serve, server);
	if (err)
		return log_errno(err, "cannot serve %s", path);
	server->is_running = true;
	*ret = TAKE_PTR(server);
	return 0;
}

static void tell(struct server *server, atomic_bool *flag)
{
	*flag = true;
	eventfd_write(server->events, 1);
}

void server_stop(struct server *server)
{
	if (server->is_running) {
		tell(server, &server->stopping);
		pthread_join(server->thread, NULL);
	}
	if (server->path)
		unlink(server->path);
	while (server->count)
		close_fd(&server->clients[--server->count].fd);
	close_fd(&server->listener);
	close_fd(&server->events);
	free(server);
}

void server_wake_readers(struct server *server)
{
	if (server)
		tell(server, &server->must_wake);
}

void server_expect_symbols(struct server *server, bool expected)
{
	if (server && atomic_exchange(&server->expects_symbols, expected) && !expected)
		tell(server, &server->has_new_symbols);
}
