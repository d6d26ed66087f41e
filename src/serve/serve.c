// SPDX-License-Identifier: MIT
/* The server's one thread: it keeps the connections and their deadlines, and starts the jobs. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/log.h"
#include "serve/cursors.h"
#include "serve/http.h"
#include "serve/monitors.h"

#define MAX_CLIENTS   128
#define SPARE_CLIENTS 4	 /* kept free, so that a health check is always accepted */
#define MAX_WAITING   64 /* clients that wait for an interval to end */
#define MAX_QUEUED    96 /* those, and clients that wait for a worker */
#define MAX_WORKERS   4	 /* and one more for health checks */
/* libmicrohttpd keeps a request here, with about 64 bytes more for each parameter. */
#define CONNECTION_MEMORY (512 * KIB)
#define MAX_UNSENT_SIZE	  (256 * MIB)

#define READ_LIMIT_NS (10 * NSEC_PER_SEC)
#define WORK_LIMIT_NS (CHILD_TIME_LIMIT_MS * NSEC_PER_MSEC)
#define SEND_LIMIT_NS (60 * NSEC_PER_SEC)

_Static_assert(MAX_CLIENTS < MAX_CURSORS, "a cursor must be free for each client");

enum stage {
	UNUSED,
	READING,
	WAITING, /* for the end of its interval, and then for a worker */
	WORKING,
	SENDING,
	CLOSING,
};

struct client {
	enum stage stage;
	__u64 since_ns;
	__u64 due_ns; /* when the stage should end */
	int socket;
	struct exchange exchange;
	struct cursor *cursor;
};

struct server {
	const struct service *service;
	struct listener listener;
	struct MHD_Daemon *daemon;
	int signals;
	struct client clients[MAX_CLIENTS];
	struct cursor cursors[MAX_CURSORS];
};

static void enter(struct client *client, enum stage stage, __u64 limit_ns)
{
	client->stage = stage;
	client->since_ns = monotonic_ns();
	client->due_ns = stage == CLOSING ? FOREVER : client->since_ns + limit_ns;
}

static void hang_up(struct client *client)
{
	const enum stage stage = client->stage;

	enter(client, CLOSING, 0);
	shutdown(client->socket, SHUT_RDWR);
	if (stage == WORKING)
		job_finish(client->exchange.job, true);
	if (stage == WAITING || stage == WORKING)
		MHD_resume_connection(client->exchange.connection);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode code)
{
	struct server *server = context;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (*slot)
			((struct client *)*slot)->stage = UNUSED;
		return;
	}
	for_each_row(client, server->clients) {
		if (client->stage != UNUSED)
			continue;
		*client = (struct client){
			.socket = MHD_get_connection_info(connection,
							  MHD_CONNECTION_INFO_CONNECTION_FD)
					  ->connect_fd,
			.exchange.connection = connection,
		};
		enter(client, READING, READ_LIMIT_NS);
		*slot = client;
		return;
	}
}

static unsigned int count_in(const struct server *server, enum stage stage)
{
	unsigned int count = 0;

	for_each_row(client, server->clients)
		count += client->stage == stage;
	return count;
}

static bool checks_health(const struct client *client)
{
	return client->exchange.job->request.route->answer == answer_health;
}

static unsigned int admit(struct server *server, struct client *client, const char *method,
			  const char *path)
{
	struct http_request *request = &client->exchange.job->request;
	unsigned int refusal =
		exchange_admit(&client->exchange, &server->listener, server->service, method, path);

	if (refusal)
		return refusal;
	if (request->wait_ns && count_in(server, WAITING) >= MAX_WAITING) {
		log_info("%d pulls are waiting already; try again later, or use a cursor",
			 MAX_WAITING);
		return MHD_HTTP_TOO_MANY_REQUESTS;
	}
	if (request->route->answer && !checks_health(client) &&
	    count_in(server, WAITING) >= MAX_QUEUED) {
		log_info("%d requests are waiting already; try again later", MAX_QUEUED);
		return MHD_HTTP_TOO_MANY_REQUESTS;
	}
	if (!request->cursor)
		return 0;
	client->cursor = cursor_take(server->cursors, request);
	if (!client->cursor)
		return MHD_HTTP_CONFLICT;
	request->cursor_ns = client->cursor->at_ns;
	return 0;
}

/* Called when the headers have come, when the request is whole, and when its job is done. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **slot)
{
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	unsigned int refusal = 0;
	struct job *job;

	if (!client || client->stage == CLOSING)
		return MHD_NO;
	if (!*slot) {
		job = client->exchange.job = job_new();
		if (!job)
			return MHD_NO;
		*slot = client;
		log_set_stream(job->messages);
		refusal = admit(context, client, method, path);
		log_set_stream(NULL);
		if (!refusal)
			return MHD_YES;
	}
	job = client->exchange.job;
	if (!refusal && client->stage == READING && job->request.route->answer) {
		enter(client, WAITING, job->request.wait_ns);
		MHD_suspend_connection(connection);
		return MHD_YES;
	}
	enter(client, SENDING, SEND_LIMIT_NS);
	return exchange_respond(&client->exchange, refusal);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **slot,
			   enum MHD_RequestTerminationCode code)
{
	struct client *client = TAKE_PTR(*slot);
	const struct outcome *outcome;

	if (!client)
		return;
	outcome = client->exchange.job->outcome;
	if (client->cursor && code == MHD_REQUEST_TERMINATED_COMPLETED_OK && !outcome->err &&
	    client->exchange.sends_body)
		client->cursor->at_ns = outcome->cursor_ns;
	if (client->cursor)
		TAKE_PTR(client->cursor)->is_busy = false;
	job_free(TAKE_PTR(client->exchange.job));
	enter(client, READING, READ_LIMIT_NS);
}

static void hand_back(struct client *client)
{
	enter(client, SENDING, SEND_LIMIT_NS);
	MHD_resume_connection(client->exchange.connection);
}

/* Returns the waiting client that is due first, or NULL if workers or memory are used up. */
static struct client *next_to_work(struct server *server)
{
	struct client *next = NULL;
	bool is_checking = false;
	__u64 unsent = 0;

	/* A health check needs no token, so only one at a time may go ahead of the others. */
	for_each_row(client, server->clients)
		is_checking |= client->stage == WORKING && checks_health(client);
	for_each_row(client, server->clients) {
		if (client->stage == WAITING && checks_health(client) && !is_checking)
			return client;
		if (client->stage == SENDING && client->exchange.job)
			unsent += client->exchange.job->body_size;
		if (client->stage == WAITING && (!next || client->due_ns < next->due_ns))
			next = client;
	}
	return unsent < MAX_UNSENT_SIZE && count_in(server, WORKING) < MAX_WORKERS ? next : NULL;
}

static void start_jobs(struct server *server)
{
	struct client *client;

	while ((client = next_to_work(server)) && client->due_ns <= monotonic_ns()) {
		enter(client, WORKING, WORK_LIMIT_NS);
		job_start(client->exchange.job);
		if (!client->exchange.job->child)
			hand_back(client);
	}
}

static void attend(struct client *client, bool has_left)
{
	const bool is_late = client->due_ns <= monotonic_ns();
	struct job *job = client->exchange.job;

	if (has_left || (is_late && (client->stage == READING || client->stage == SENDING))) {
		hang_up(client);
	} else if (client->stage == WORKING && (is_late || child_has_ended(job->child))) {
		job_finish(job, is_late);
		hand_back(client);
	}
}

/* Hangs up on the clients that have been slow for longest, to send a request or to read a reply. */
static void keep_spare_clients(struct server *server)
{
	while (count_in(server, UNUSED) + count_in(server, CLOSING) < SPARE_CLIENTS) {
		struct client *slowest = NULL;

		for_each_row(client, server->clients)
			if ((client->stage == READING || client->stage == SENDING) &&
			    (!slowest || client->since_ns < slowest->since_ns))
				slowest = client;
		if (!slowest)
			return;
		hang_up(slowest);
	}
}

static int sleep_limit_ms(struct server *server)
{
	const bool has_room = next_to_work(server);
	const __u64 now_ns = monotonic_ns();
	MHD_UNSIGNED_LONG_LONG ms = INT_MAX;

	MHD_get_timeout(server->daemon, &ms);
	for_each_row(client, server->clients)
		if (client->stage != UNUSED && (client->stage != WAITING || has_room))
			ms = MIN(ms, client->due_ns > now_ns ?
					     (client->due_ns - now_ns) / NSEC_PER_MSEC + 1 :
					     0);
	return (int)ms;
}

/* Polls once and handles what is ready. Returns false when a signal says to stop. */
static bool poll_once(struct server *server)
{
	struct pollfd polled[MAX_CLIENTS + 2] = {
		[MAX_CLIENTS] = { .fd = server->signals, .events = POLLIN },
		{ .fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		  .events = POLLIN },
	};
	struct signalfd_siginfo signal;

	/* libmicrohttpd does not poll a suspended connection, so look for hang-ups here. */
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		polled[i] = (struct pollfd){
			.fd = server->clients[i].stage == WAITING ? server->clients[i].socket : -1,
			.events = server->clients[i].due_ns > monotonic_ns() ? POLLRDHUP : 0
		};
	poll(polled, ARRAY_SIZE(polled), sleep_limit_ms(server));
	while (read(server->signals, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo != SIGCHLD)
			return false;
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		attend(&server->clients[i], polled[i].revents);
	start_jobs(server);
	MHD_run(server->daemon);
	keep_spare_clients(server);
	return true;
}

static int start_daemon(struct server *server)
{
	struct listener *listener = &server->listener;
	const struct MHD_OptionItem tls[] = {
		{ .option = listener->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END,
		  .value = 0,
		  .ptr_value = listener->tls_cert },
		{ .option = MHD_OPTION_HTTPS_MEM_KEY, .value = 0, .ptr_value = listener->tls_key },
		{ .option = MHD_OPTION_HTTPS_PRIORITIES,
		  .value = 0,
		  .ptr_value = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2" },
		{ .option = MHD_OPTION_END },
	};

	server->daemon =
		MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME |
					 (listener->tls_cert ? MHD_USE_TLS : 0),
				 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
				 TAKE_FD(listener->listener), MHD_OPTION_CONNECTION_LIMIT,
				 MAX_CLIENTS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
				 (size_t)CONNECTION_MEMORY, MHD_OPTION_NOTIFY_CONNECTION,
				 on_connection, server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end,
				 server, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (server->daemon)
		return 0;
	if (!listener->tls_cert)
		return log_errno(negative_errno(), "cannot start the HTTP server");
	return log_error(-EINVAL,
			 "cannot use %s and %s for TLS; give a certificate and its own key, in PEM and with no passphrase",
			 listener->settings->tls_cert, listener->settings->tls_key);
}

static int catch_signals(struct server *server)
{
	const int caught[] = { SIGINT, SIGTERM, SIGCHLD };
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for_each_row(number, caught)
		sigaddset(&set, *number);
	sigprocmask(SIG_BLOCK, &set, NULL);
	server->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return server->signals < 0 ? log_errno(negative_errno(), "cannot catch signals") : 0;
}

static void server_release(struct server *server)
{
	for_each_row(client, server->clients)
		if (client->stage != UNUSED)
			hang_up(client);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	close_fd(&server->signals);
	listener_close(&server->listener);
}

/* Snapshots must exist at startup, but a monitor may be started later. */
static int check_source(const struct service *service)
{
	AUTO(served_close) struct served served = {};
	int err = served_open(&(struct http_request){ .service = service,
						      .monitor = service->source_options->name },
			      &served);

	return service->source_options->inputs.count ? err : 0;
}

int serve_run(const struct service *service)
{
	AUTO(server_release) struct server server = { .service = service, .signals = -1 };
	int err = listener_open(&server.listener, service->settings);

	if (err)
		return err;
	err = catch_signals(&server);
	if (err)
		return err;
	err = start_daemon(&server);
	if (err)
		return err;
	err = check_source(service);
	if (err)
		return err;
	listener_announce(&server.listener);
	while (poll_once(&server))
		;
	return 0;
}
