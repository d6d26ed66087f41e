// SPDX-License-Identifier: MIT
#include "agent/socket.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

#define MAX_GROUPS 4096
/* A client may leave only a few replies unread, because each can keep descriptors in flight. */
#define MAX_UNREAD_BYTES 4096

/* Removes the socket that a killed agent left behind, and refuses anything else at the path. */
static int clear_path(const char *path, const char *setting)
{
	AUTO(agent_close) struct agent other = NO_AGENT;
	struct stat status;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return log_error(-EEXIST, "%s exists and is no socket; give %s another path", path,
				 setting);
	if (agent_connect(path, &other) != -ECONNREFUSED || errno == EPROTOTYPE)
		return log_error(-EADDRINUSE,
				 "something listens at %s already; stop it, or give %s another path",
				 path, setting);
	unlink(path);
	return 0;
}

int agent_socket_open(struct agent_socket *listener, const char *path, const char *setting)
{
	struct sockaddr_un address;
	mode_t mask;
	int err;

	if (handoff_address(path, &address))
		return log_usage("a socket's path has 1 to %zu bytes; give %s another",
				 sizeof(address.sun_path) - 1, setting);
	err = clear_path(path, setting);
	if (err)
		return err;
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Anyone may connect, because the peer's credentials are checked for each request. */
	mask = umask(0111);
	err = bind(listener->fd, (struct sockaddr *)&address, sizeof(address)) ? negative_errno() :
										 0;
	umask(mask);
	if (err)
		return log_errno(err, "cannot make the socket %s", path);
	listener->path = path;
	if (listen(listener->fd, SOMAXCONN))
		return log_errno(negative_errno(), "cannot listen at %s", path);
	return 0;
}

void agent_socket_close(struct agent_socket *listener)
{
	if (listener->path)
		unlink(TAKE_PTR(listener->path));
	close_fd(&listener->fd);
}

int peer_accept(const struct agent_socket *listener, struct peer *ret)
{
	AUTO(close_fd) int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred credentials;

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials,
				 &(socklen_t){ sizeof(credentials) }))
		return negative_errno();
	*ret = (struct peer){ .fd = TAKE_FD(fd), .credentials = credentials };
	return 0;
}

bool peer_is_in_group(const struct peer *peer, gid_t group)
{
	gid_t groups[MAX_GROUPS];
	socklen_t size = sizeof(groups);

	if (peer->credentials.gid == group)
		return true;
	if (getsockopt(peer->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return true;
	return false;
}

bool peer_receive(struct peer *peer, struct handoff *request, pid_t *sender)
{
	/* The credentials come first and fill this, so the kernel discards any descriptors. */
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct ucred))];
	} control = {};
	struct msghdr header = { .msg_iov = &(struct iovec){ .iov_base = request,
							     .iov_len = sizeof(*request) },
				 .msg_iovlen = 1,
				 .msg_control = sender ? &control : NULL,
				 .msg_controllen = sender ? sizeof(control) : 0 };
	const ssize_t size = recvmsg(peer->fd, &header, MSG_DONTWAIT | MSG_TRUNC);
	struct ucred credentials = {};

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size < (ssize_t)sizeof(request->version) ||
	    (size != sizeof(*request) && request->version <= HANDOFF_VERSION)) {
		close_fd(&peer->fd);
		return false;
	}
	TERMINATE(request->name);
	if (control.header.cmsg_type == SCM_CREDENTIALS)
		memcpy(&credentials, CMSG_DATA(&control.header), sizeof(credentials));
	if (sender)
		*sender = credentials.pid;
	return true;
}

void peer_reply(struct peer *peer, struct handoff message, int err, const int *fds, size_t count)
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
	if (ioctl(peer->fd, SIOCOUTQ, &unread) || unread > MAX_UNREAD_BYTES ||
	    sendmsg(peer->fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		close_fd(&peer->fd);
}

int open_read_only(int memfd)
{
	/* A peer that is root can open it again for writing, but the seals keep it from growing. */
	if (fchmod(memfd, 0444) ||
	    fcntl(memfd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SEAL))
		return negative_errno();
	return reopen_regular(memfd);
}

int text_to_file(const char *text)
{
	AUTO(close_fd) int fd = memfd_create("text", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || pwrite(fd, text, strlen(text), 0) < 0)
		return negative_errno();
	return TAKE_FD(fd);
}
