// SPDX-License-Identifier: MIT
#include "base/log.h"
#include "loader/monitor.h"

int monitor_open_sync(const struct monitor *monitor, const char *cache, struct upkeep *upkeep)
{
	struct sync_target target = {
		.modules_fd = monitor->fds[OBJECT_MODULES],
		.catalog_fd = monitor->fds[OBJECT_CATALOG],
		.pool_fd = monitor->meta.layout.pool_words ? monitor->fds[OBJECT_POOL] : -1,
	};
	char path[PATH_MAX];
	int err;

	if (monitor->directory[0] &&
	    !format_path(path, "%s/private/" UPKEEP_LOCK, monitor->directory))
		target.lock_path = path;
	err = upkeep_open(&target, cache, upkeep);
	if (err)
		return log_errno(err, "cannot open the unwind tables of monitor '%s'",
				 monitor->meta.name);
	return 0;
}

void monitor_keep_up(const struct monitor *monitor, const char *cache, const struct survey *survey)
{
	AUTO(upkeep_close) struct upkeep upkeep = NO_UPKEEP;

	if (!monitor_open_sync(monitor, cache, &upkeep))
		upkeep_run(&upkeep, &monitor->meta, survey);
}
