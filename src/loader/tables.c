// SPDX-License-Identifier: MIT
#include "base/log.h"
#include "loader/monitor.h"

int monitor_open_sync(const struct monitor *monitor, const char *cache,
		      struct sync_state *sync_state)
{
	struct sync_target target = {
		.modules_fd = monitor->fds[OBJECT_MODULES],
		.catalog_fd = monitor->fds[OBJECT_CATALOG],
		.synced_files_fd = monitor->fds[OBJECT_SYNCED_FILES],
		.pool_fd = monitor->meta.layout.pool_words ? monitor->fds[OBJECT_POOL] : -1,
	};
	char path[PATH_MAX];
	int err;

	if (monitor->directory[0] &&
	    !format_path(path, "%s/private/" SYNC_LOCK, monitor->directory))
		target.lock_path = path;
	err = sync_state_open(&target, cache, sync_state);
	if (err)
		return log_errno(err, "cannot open the unwind tables of monitor '%s'",
				 monitor->meta.name);
	return 0;
}

void monitor_keep_up(const struct monitor *monitor, const char *cache,
		     const struct sync_scope *scope)
{
	AUTO(sync_state_close) struct sync_state sync_state = SYNC_STATE_INIT;

	if (!monitor_open_sync(monitor, cache, &sync_state))
		sync_run(&sync_state, &monitor->meta, scope);
}
