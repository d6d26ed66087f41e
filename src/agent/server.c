// SPDX-License-Identifier: MIT
/* The server never waits for a client. One that does not read its replies is dropped. */
#include "agent/server.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "agent/answers.h"
#include "base/log.h"

#define MAX_CLIENTS 512

enum {
	POLL_EVENTS,
	POLL_LISTENER,
	POLL_CLIENTS
};

struct client {
	struct peer peer;
	bool wants_wake;
	bool is_deferred;
	struct handoff message;
};

struct server {
	const struct request *request;
	struct agent_socket listener;
	int events;
	pthread_t thread;
	bool is_running;
	atomic_bool stopping, must_wake, expects_symbols, has_new_symbols;
	struct client clients[MAX_CLIENTS]; /* oldest first */
	size_t count;
};

static void answer(const struct server *server, struct client *client, bool may_defer)
{
	client->is_deferred =
		!answer_reader(server->request, &client->peer, client->message, may_defer);
}

/* Reads only one request, so that a flood from one client cannot starve the others. */
static void listen_to(struct server *server, struct client *client)
{
	const struct handoff *message = &client->message;

	if (!peer_receive(&client->peer, &client->message, NULL))
		return;
	if (client->is_deferred)
		close_fd(&client->peer.fd);
	else if (message->version == HANDOFF_VERSION && !message->reserved &&
		 message->operation == HANDOFF_WAKE)
		client->wants_wake = true;
	else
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
			peer_reply(&client->peer, (struct handoff){ .operation = HANDOFF_WAKE }, 0,
				   NULL, 0);
	}
}

static void remove_closed(struct server *server)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->count; i++)
		if (server->clients[i].peer.fd >= 0)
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
			held += other->peer.credentials.uid == client->peer.credentials.uid;
		if (held > most) {
			most = held;
			victim = client;
		}
	}
	close_fd(&victim->peer.fd);
	remove_closed(server);
}

static void admit(struct server *server)
{
	struct client client = {};
	const int err = peer_accept(&server->listener, &client.peer);

	if (server->count == MAX_CLIENTS || (err == -EMFILE && server->count))
		make_room(server);
	if (!err)
		server->clients[server->count++] = client;
}

static void *serve(void *context)
{
	struct pollfd polled[POLL_CLIENTS + MAX_CLIENTS];
	struct server *server = context;
	eventfd_t count;

	polled[POLL_EVENTS] = (struct pollfd){ .fd = server->events, .events = POLLIN };
	polled[POLL_LISTENER] = (struct pollfd){ .fd = server->listener.fd, .events = POLLIN };
	while (!server->stopping) {
		for (size_t i = 0; i < server->count; i++)
			polled[POLL_CLIENTS + i] =
				(struct pollfd){ .fd = server->clients[i].peer.fd,
						 .events = POLLIN };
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

int server_start(const struct request *request, const char *path, struct server **ret)
{
	AUTO(stop_server) struct server *server = calloc(1, sizeof(*server));
	int err;

	if (!server)
		return log_oom();
	server->request = request;
	server->listener = NO_AGENT_SOCKET;
	server->events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = agent_socket_open(&server->listener, path, "--socket");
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
	agent_socket_close(&server->listener);
	while (server->count)
		close_fd(&server->clients[--server->count].peer.fd);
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
