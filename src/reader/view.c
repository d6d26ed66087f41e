// SPDX-License-Identifier: MIT
#include "reader/view.h"

#include "base/files.h"
#include "reader/private.h"

/* The agent gives a worker a minute, and the request may have to wait for another. */
#define TIMEOUT_S 120

int view_ask(struct agent *agent, struct handoff *message)
{
	struct timeval timeout = { .tv_sec = TIMEOUT_S };
	int fd, err;

	if (message->operation == HANDOFF_BURST)
		timeout.tv_sec += (time_t)(message->burst.duration_ns / NSEC_PER_SEC);
	if (setsockopt(agent->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)))
		return negative_errno();
	err = agent_ask(agent, message, &fd, 1);
	return err ? err : fd;
}

int view_open(struct agent *agent, struct handoff *message, struct perfpin_reader **ret)
{
	const int fd = view_ask(agent, message);
	struct snapshot *snapshot;
	int err = fd < 0 ? fd : snapshot_load_file(file_from_fd(fd), &snapshot);

	if (err)
		return err;
	err = reader_adopt_snapshot(snapshot, ret);
	if (!err)
		(*ret)->gives_deep_stacks = (*ret)->gives_runtime_frames = true;
	return err;
}

int view_open_in_place_of_maps(struct agent *agent, const char *name, struct perfpin_reader **ret)
{
	struct handoff message = { .operation = HANDOFF_VIEW };
	int err;

	snprintf(message.name, sizeof(message.name), "%s", name);
	err = view_open(agent, &message, ret);
	return err == -EOPNOTSUPP ? -EACCES : err;
}
