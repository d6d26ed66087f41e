// SPDX-License-Identifier: MIT
/* Finding the monitor that has taken the name of a stopped one. */
#include "reader/private.h"

int reader_reopen(struct perfpin_reader *reader, struct perfpin_reader **ret)
{
	AUTO(close_reader) struct perfpin_reader *next = NULL;
	char root[PATH_MAX];
	struct perfpin_reader_opts opts = {
		.size = sizeof(opts),
		.name = reader->meta.name,
		.socket = reader->socket,
		.cache = reader->cache,
		.flags = (reader->gives_deep_stacks ? PERFPIN_READ_DEEP_STACKS : 0) |
			 (reader->gives_runtime_frames ? PERFPIN_READ_RUNTIME_FRAMES : 0),
		.store = reader->store,
	};
	int err;

	if (!reader->socket && !reader->directory)
		return -EOPNOTSUPP;
	if (!reader->socket) {
		/* The directory is ROOT/NAME. */
		snprintf(root, sizeof(root), "%.*s",
			 (int)(basename(reader->directory) - reader->directory), reader->directory);
		opts.root = root;
	}
	err = perfpin_reader_open(&opts, &next);
	if (err)
		return monitor_may_come(err) ? -EAGAIN : err;
	if (next->meta.started_ns == reader->meta.started_ns)
		return -EALREADY;
	*ret = TAKE_PTR(next);
	return 0;
}

int perfpin_reader_reopen(struct perfpin_reader *reader, struct perfpin_reader **ret)
{
	const int err = reader_reopen(reader, ret);

	return err == -EALREADY ? -EAGAIN : err;
}
