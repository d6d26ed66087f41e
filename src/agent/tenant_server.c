// SPDX-License-Identifier: MIT
#include "agent/tenant_server.h"

#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "agent/tenant_answers.h"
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
				answer_tenant(server->request, queue, queue->connections[i]);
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
