// SPDX-License-Identifier: MIT
/*
 * A cgroup is found through a pid, and a peer can exit so that another tenant's process gets its
 * pid. SO_PEERPIDFD would prevent that, but needs Linux 6.5. So the agent opens a pidfd, reads the
 * cgroup, and then has the peer send back a token. If the kernel says that the token came from that
 * pid, and the pidfd's process is still alive, they are one process.
 */
#include "agent/identity.h"

#include <poll.h>
#include <sys/syscall.h>

#include "base/cgroups.h"

int identity_read(const struct tenants *tenants, const struct peer *peer, struct identity *ret)
{
	char pid[16];

	*ret = (struct identity){ .process =
					  (int)syscall(SYS_pidfd_open, peer->credentials.pid, 0) };
	snprintf(pid, sizeof(pid), "%d", peer->credentials.pid);
	if (ret->process < 0 || cgroup_of_process(pid, "", ret->cgroup))
		return -ESRCH;
	for (size_t i = 0; i < tenants->count; i++)
		ret->is_contained |= *tenants->grants[i].each &&
				     grant_home_length(&tenants->grants[i], ret->cgroup);
	if (getentropy(&ret->token, sizeof(ret->token)) ||
	    setsockopt(peer->fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)))
		return negative_errno();
	ret->token |= 1;
	return 0;
}

void identity_release(struct identity *identity)
{
	close_fd(&identity->process);
}

static bool has_exited(int pidfd)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) != 0;
}

int identity_confirm(struct identity *identity, const struct peer *peer, pid_t sender,
		     struct handoff *request)
{
	if (!request->reserved) {
		request->reserved = identity->token;
		identity->is_challenged = true;
		return -ENOKEY;
	}
	if (TAKE(request->reserved, 0) != identity->token || !identity->is_challenged ||
	    sender != peer->credentials.pid || has_exited(identity->process))
		return -EACCES;
	return 0;
}

static bool is_listed(const struct grant *grant, const struct peer *peer)
{
	for (size_t i = 0; i < grant->users.count; i++)
		if (grant->users.ids[i] == peer->credentials.uid)
			return true;
	for (size_t i = 0; i < grant->groups.count; i++)
		if (peer_is_in_group(peer, grant->groups.ids[i]))
			return true;
	return !grant->users.count && !grant->groups.count;
}

bool grant_applies(const struct grant *grant, const struct peer *peer,
		   const struct identity *identity)
{
	/* A container's root can take any user's id, but cannot leave its cgroup. */
	if (*grant->cgroups)
		return !identity->is_contained && is_listed(grant, peer);
	return grant_home_length(grant, identity->cgroup) && is_listed(grant, peer);
}

int grant_add_to_view(const struct grant *grant, const struct identity *identity, struct view *view)
{
	const size_t length = grant_home_length(grant, identity->cgroup),
		     used = strlen(view->globs);

	/* Each home is an ancestor of the peer's cgroup, so the shortest holds the others. */
	if (length && (!*view->home || length < strlen(view->home)))
		snprintf(view->home, sizeof(view->home), "%.*s", (int)length, identity->cgroup);
	if (used + strlen(grant->cgroups) >= sizeof(view->globs))
		return -E2BIG;
	memcpy(view->globs + used, grant->cgroups, strlen(grant->cgroups) + 1);
	return 0;
}
