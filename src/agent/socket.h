/* SPDX-License-Identifier: MIT */
/* The agent's end of the handoff protocol. Nothing here waits for a client. */
#pragma once

#include "reader/handoff.h"

struct agent_socket {
	int fd;
	const char *path; /* set once this process has created the socket */
};

#define NO_AGENT_SOCKET ((struct agent_socket){ .fd = -1 })

/* Logs its failures. setting is what the operator gave the path to, such as "--socket". */
int agent_socket_open(struct agent_socket *listener, const char *path, const char *setting);
void agent_socket_close(struct agent_socket *listener);

/* A client. The kernel noted its credentials when it connected. */
struct peer {
	int fd; /* -1 once it has been dropped */
	struct ucred credentials;
};

int peer_accept(const struct agent_socket *listener, struct peer *ret);
bool peer_is_in_group(const struct peer *peer, gid_t group);

/*
 * Returns whether there was a request. sender, if not NULL, gets the pid that sent it, for which
 * the socket needs SO_PASSCRED. A peer that has hung up or sends garbage is dropped.
 */
bool peer_receive(struct peer *peer, struct handoff *request, pid_t *sender);

/* Passes the descriptors unless there is an error. A peer that does not read is dropped. */
void peer_reply(struct peer *peer, struct handoff message, int err, const int *fds, size_t count);

/* Returns the descriptor of a file in memory, for text that may not fit in a message. */
int text_to_file(const char *text);

/* Seals a file in memory, which its owner can then only empty, and opens it for a peer. */
int open_read_only(int memfd);
