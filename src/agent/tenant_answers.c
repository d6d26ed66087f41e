// SPDX-License-Identifier: MIT
#include "agent/tenant_answers.h"

static int find_next_name(const struct request *request, const struct tenants *config,
			  char name[static PERFPIN_NAME_SIZE])
{
	while (pins_next_name(request->root, name) == 0)
		if (tenants_may_read(config, name))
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
static int submit(const struct request *request, struct tenant_queue *queue,
		  struct connection *connection, struct handoff *message)
{
	const struct tenants *config = queue->config;
	const bool is_burst = message->operation == HANDOFF_BURST;
	struct work *work = &connection->work;
	int err = is_burst ? check_burst(config, connection, message) : 0;

	*work = (struct work){ .request = request, .message = *message };
	for (const struct grant *grant = config->grants;
	     !err && grant < config->grants + config->count; grant++)
		if (grant_applies(grant, &connection->peer, &connection->identity) &&
		    (!is_burst || allows_burst(grant, message)))
			err = grant_add_to_view(grant, &connection->identity, &work->view);
	return err ? err : queue_submit(queue, connection);
}

/* Returns 0 if the request is one that this peer may make. */
static int check_request(const struct tenants *config, struct connection *connection, pid_t sender,
			 struct handoff *message)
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
	return tenants_may_read(config, message->name) ? 0 : -ENOENT;
}

void answer_tenant(const struct request *request, struct tenant_queue *queue,
		   struct connection *connection)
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
	err = check_request(queue->config, connection, sender, &message);
	if (!err && message.operation == HANDOFF_NEXT_NAME) {
		err = find_next_name(request, queue->config, message.name);
	} else if (!err && message.operation == HANDOFF_OWN_CGROUP) {
		/* This file too is charged to the agent. */
		connection->file = text_to_file(connection->identity.cgroup);
		fd = connection->file < 0 ? connection->file : open_read_only(connection->file);
		err = MIN(fd, 0);
		connection->stage = STAGE_ANSWERED;
	} else if (!err) {
		err = submit(request, queue, connection, &message);
		if (!err)
			return;
	}
	peer_reply(&connection->peer, message, err, &fd, fd >= 0);
}
