// SPDX-License-Identifier: MIT
#include "reader/handoff.h"

#include <poll.h>

#define TIMEOUT_S 10

int handoff_address(const char *path, struct sockaddr_un *ret)
{
	if (!*path || strlen(path) >= sizeof(ret->sun_path))
		return *path ? -ENAMETOOLONG : -EINVAL;
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret->sun_path, path, strlen(path));
	return 0;
}

int agent_connect(const char *path, struct agent *ret)
{
	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	struct sockaddr_un address;
	int err = handoff_address(path, &address);

	if (err)
		return err;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return errno == ENOENT || errno == EPROTOTYPE ? -ECONNREFUSED :
		       errno == EAGAIN			      ? -ETIMEDOUT :
								negative_errno();
	*ret = (struct agent){ .socket = TAKE_FD(fd) };
	return 0;
}

void agent_close(struct agent *agent)
{
	close_fd(&agent->socket);
}

static int send_request(struct agent *agent, struct handoff *message)
{
	message->version = HANDOFF_VERSION;
	return send(agent->socket, message, sizeof(*message), MSG_NOSIGNAL) < 0 ? negative_errno() :
										  0;
}

/* Returns the number of descriptors. */
static int receive(struct agent *agent, struct handoff *reply, int fds[static SHARED_MAPS])
{
	union handoff_rights rights = {};
	struct msghdr header = { .msg_iov = &(struct iovec){ .iov_base = reply,
							     .iov_len = sizeof(*reply) },
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(agent->socket, &header, MSG_CMSG_CLOEXEC));
	size_t count = 0;

	if (size <= 0)
		return !size ? -ECONNRESET : errno == EAGAIN ? -ETIMEDOUT : negative_errno();
	if (header.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS)
		count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	/* A later agent may have more maps. */
	for (int extra; count > SHARED_MAPS; close(extra))
		memcpy(&extra, CMSG_DATA(&rights.header) + --count * sizeof(int), sizeof(extra));
	memcpy(fds, CMSG_DATA(&rights.header), count * sizeof(int));
	if (size != sizeof(*reply) || reply->error > 0)
		reply->error = -EBADMSG;
	reply->name[sizeof(reply->name) - 1] = '\0';
	if (reply->operation == HANDOFF_WAKE)
		agent->will_wake = false;
	return (int)count;
}

static int ask_once(struct agent *agent, struct handoff *message, int *fds, size_t count)
{
	int err = send_request(agent, message), received[SHARED_MAPS], got = 0;
	bool may_be_woken = agent->will_wake;

	if (!err)
		got = receive(agent, message, received);
	if (!err && !got && may_be_woken && !agent->will_wake)
		got = receive(agent, message, received);
	if (err || got < 0) {
		/* Disconnect, or a late reply would be taken for the next request's. */
		agent_close(agent);
		return err ? err : got;
	}
	err = message->error;
	if (!err && (size_t)got != count)
		err = -EMFILE;
	for (int i = 0; i < got; i++) {
		if (err)
			close(received[i]);
		else
			fds[i] = received[i];
	}
	return err;
}

int agent_ask(struct agent *agent, struct handoff *message, int *fds, size_t count)
{
	const int err = ask_once(agent, message, fds, count);

	/* The socket for tenants has returned the request with a token, to learn who sends it. */
	if (err != -ENOKEY || !message->reserved)
		return err;
	message->error = 0;
	return ask_once(agent, message, fds, count);
}

int agent_nap(struct agent *agent, int ms)
{
	struct handoff message = { .operation = HANDOFF_WAKE };
	int received[SHARED_MAPS], got, ready;

	if (agent->socket >= 0 && !agent->will_wake)
		agent->will_wake = send_request(agent, &message) == 0;
	ready = poll(&(struct pollfd){ .fd = agent->socket, .events = POLLIN }, 1, ms);
	if (ready <= 0)
		return ready ? negative_errno() : 0;
	got = receive(agent, &message, received);
	/* The maps outlive the agent. */
	if (got)
		agent_close(agent);
	while (got > 0)
		close(received[--got]);
	return 0;
}
