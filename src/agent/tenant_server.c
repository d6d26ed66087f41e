// SPDX-License-Identifier: MIT
#include "agent/tenant_server.h"

#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "agent/tenant_queue.h"
#include "base/child.h"
#include "base/files.h"
#include "base/host.h"
#include "base/log.h"

#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83
#endif

enum {
	POLL_SIGNALS,
	POLL_LISTENER,
	POLL_CONNECTIONS
};

struct tenant_server {
	const struct request *request;
	struct tenants config;
	struct agent_socket listener;
	struct tenant_queue queue;
};

static void tenant_server_release(struct tenant_server *server)
{
	queue_release(&server->queue);
	agent_socket_close(&server->listener);
	tenants_release(&server->config);
}

static int find_next_name(const struct tenant_server *server, char name[static PERFPIN_NAME_SIZE])
{
	while (pins_next_name(server->request->root, name) == 0)
		if (tenants_may_read(&server->config, name))
			return 0;
	memset(name, 0, PERFPIN_NAME_SIZE);
	return -ENOENT;
}

static bool allows_burst(const struct grant *grant, const struct handoff *message)
{
	return message->burst.frequency <= grant->burst_frequency &&
	       message->burst.duration_ns <= grant->burst_ns;
}

/* A burst that is beyond the limits gets them in its reply. A frequency of 0 becomes the highest. */
static int check_burst(const struct tenants *config, struct connection *connection,
		       struct handoff *message)
{
	const struct grant *fastest = NULL, *allowing = NULL;

	for (const struct grant *grant = config->grants; grant < config->grants + config->count;
	     grant++) {
		if (!grant->burst_frequency ||
		    !grant_applies(grant, &connection->peer, &connection->identity))
			continue;
		if (!fastest || grant->burst_frequency > fastest->burst_frequency)
			fastest = grant;
		if (allows_burst(grant, message) &&
		    (!allowing || grant->burst_frequency > allowing->burst_frequency))
			allowing = grant;
	}
	if (!fastest || !config->max_bursts)
		return -EPERM;
	if (!allowing || !message->burst.duration_ns) {
		message->burst.frequency = fastest->burst_frequency;
		message->burst.duration_ns = fastest->burst_ns;
		return -ERANGE;
	}
	if (!message->burst.frequency)
		message->burst.frequency = allowing->burst_frequency;
	return 0;
}

/* A view has the cgroups of every grant that applies. A burst has those of the grants that allow
 * it. */
static int submit(struct tenant_server *server, struct connection *connection,
		  struct handoff *message)
{
	const struct tenants *config = &server->config;
	const bool is_burst = message->operation == HANDOFF_BURST;
	struct work *work = &connection->work;
	int err = is_burst ? check_burst(config, connection, message) : 0;

	*work = (struct work){ .request = server->request, .message = *message };
	for (const struct grant *grant = config->grants;
	     !err && grant < config->grants + config->count; grant++)
		if (grant_applies(grant, &connection->peer, &connection->identity) &&
		    (!is_burst || allows_burst(grant, message)))
			err = grant_add_to_view(grant, &connection->identity, &work->view);
	return err ? err : queue_submit(&server->queue, connection);
}

/* Returns 0 if the request is one that this peer may make. */
static int check_request(const struct tenant_server *server, struct connection *connection,
			 pid_t sender, struct handoff *message)
{
	const __u32 operation = message->operation;
	int err;

	if (message->version != HANDOFF_VERSION)
		return -EPROTO;
	if (operation != HANDOFF_NEXT_NAME && operation != HANDOFF_OWN_CGROUP &&
	    operation != HANDOFF_VIEW && operation != HANDOFF_BURST)
		return -EACCES;
	if (!connection->tenant->grant)
		return operation == HANDOFF_NEXT_NAME ? -ENOENT : -EACCES;
	err = identity_confirm(&connection->identity, &connection->peer, sender, message);
	if (err == -EACCES)
		close_fd(&connection->peer.fd);
	if (err || operation == HANDOFF_NEXT_NAME)
		return err;
	return tenants_may_read(&server->config, message->name) ? 0 : -ENOENT;
}

/* Reads only one request, so that a flood from one peer cannot starve the others. */
static void listen_to(struct tenant_server *server, struct connection *connection)
{
	struct handoff message = {};
	AUTO(close_fd) int fd = -1;
	pid_t sender;
	int err;

	if (!peer_receive(&connection->peer, &message, &sender))
		return;
	/* A snapshot is a connection's last request, so each has at most one. */
	if (connection->stage != STAGE_IDLE) {
		close_fd(&connection->peer.fd);
		return;
	}
	err = check_request(server, connection, sender, &message);
	if (!err && message.operation == HANDOFF_NEXT_NAME) {
		err = find_next_name(server, message.name);
	} else if (!err && message.operation == HANDOFF_OWN_CGROUP) {
		/* This file too is charged to the agent. */
		connection->file = text_to_file(connection->identity.cgroup);
		fd = connection->file < 0 ? connection->file : open_read_only(connection->file);
		err = MIN(fd, 0);
		connection->stage = STAGE_ANSWERED;
	} else if (!err) {
		err = submit(server, connection, &message);
		if (!err)
			return;
	}
	peer_reply(&connection->peer, message, err, &fd, fd >= 0);
}

static int timeout_ms(__u64 deadline_ns)
{
	const __u64 now_ns = monotonic_ns();

	if (deadline_ns == FOREVER)
		return -1;
	return (int)howmany(deadline_ns - MIN(deadline_ns, now_ns), NSEC_PER_MSEC);
}

static int serve(struct tenant_server *server)
{
	struct pollfd polled[POLL_CONNECTIONS + MAX_CONNECTIONS];
	struct tenant_queue *queue = &server->queue;
	struct signalfd_siginfo signal = {};
	AUTO(close_fd) int signals = -1;
	struct peer peer;
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigaddset(&mask, SIGTERM);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return log_errno(negative_errno(), "cannot serve %s", server->config.socket);
	polled[POLL_SIGNALS] = (struct pollfd){ .fd = signals, .events = POLLIN };
	polled[POLL_LISTENER] = (struct pollfd){ .fd = server->listener.fd, .events = POLLIN };
	while (read(signals, &signal, sizeof(signal)) < 0 || signal.ssi_signo != SIGTERM) {
		const __u64 deadline_ns = queue_advance(queue);

		for (size_t i = 0; i < queue->count; i++)
			polled[POLL_CONNECTIONS + i] =
				(struct pollfd){ .fd = queue->connections[i]->peer.fd,
						 .events = POLLIN };
		if (poll(polled, POLL_CONNECTIONS + queue->count, timeout_ms(deadline_ns)) < 0)
			continue;
		for (size_t i = 0; i < queue->count; i++)
			if (polled[POLL_CONNECTIONS + i].revents)
				listen_to(server, queue->connections[i]);
		if (polled[POLL_LISTENER].revents && !peer_accept(&server->listener, &peer))
			queue_admit(queue, peer);
	}
	return 0;
}

static int open_listener(struct tenant_server *server)
{
	char directory[PATH_MAX];
	int err;

	memcpy(directory, server->config.socket, sizeof(directory));
	make_directories(dirname(directory), 0755);
	err = agent_socket_open(&server->listener, server->config.socket, "the key socket");
	/* Closing a descriptor that a peer has sent can block. Linux 6.16 can refuse them. */
	if (!err)
		setsockopt(server->listener.fd, SOL_SOCKET, SO_PASSRIGHTS, &(int){ 0 },
			   sizeof(int));
	return err;
}

static void warn_of_absent_monitors(const struct tenant_server *server)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < server->config.monitor_count; i++)
		if (format_path(path, "%s/%s", pins_root(server->request->root),
				server->config.monitors[i]) ||
		    access(path, F_OK))
			log_warning("there is no monitor '%s' for tenants yet; start it, or correct the key monitor",
				    server->config.monitors[i]);
}

int tenant_server_start(const struct request *request, const char *path, pid_t *ret)
{
	AUTO(tenant_server_release)
	struct tenant_server server = { .request = request,
					.listener = NO_AGENT_SOCKET,
					.queue.config = &server.config };
	const pid_t parent = getpid();
	pid_t pid;
	int err;

	if (!in_host_pid_namespace() || !in_host_cgroup_namespace())
		return log_error(-EXDEV,
				 "cannot tell tenants apart from inside a pid or cgroup namespace; run the agent in the host's");
	err = tenants_read_file(&server.config, path);
	if (!err)
		err = open_listener(&server);
	if (err)
		return err;
	warn_of_absent_monitors(&server);
	pid = fork();
	if (pid < 0)
		return log_errno(negative_errno(), "cannot serve %s", server.config.socket);
	if (!pid) {
		err = prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) || getppid() != parent ?
			      -ECANCELED :
			      serve(&server);
		tenant_server_release(&server);
		_exit(-err);
	}
	/* The socket is the child's to remove. */
	server.listener.path = NULL;
	*ret = pid;
	return 0;
}

void tenant_server_stop(pid_t *pid)
{
	if (*pid && kill(*pid, SIGTERM) == 0)
		child_finish(pid, false);
}
