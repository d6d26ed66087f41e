// SPDX-License-Identifier: MIT
#include "symbols/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

const char *cache_choose(const char *given, const char *fallback)
{
	const char *cache = given ? given : secure_getenv("PERFPIN_CACHE");

	return cache && *cache ? cache : fallback;
}

int cache_directory(const char *cache, __u32 readers, char directory[static PATH_MAX])
{
	if (readers == PERFPIN_NO_READERS)
		return format_path(directory, "%s/owner", cache);
	return format_path(directory, "%s/group-%u", cache, readers);
}

int cache_create(const char *cache, __u32 readers, char directory[static PATH_MAX])
{
	AUTO(close_fd) int fd = -1;
	struct stat status;
	int err = make_directories(cache, 0755);

	err = err ?: cache_directory(cache, readers, directory);
	err = err ?: make_directories(directory, 0700);
	if (err)
		return err;
	fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		return negative_errno();
	/* Its owner could choose the names that every reader sees. */
	if (status.st_uid != geteuid())
		return -EPERM;
	if (readers != PERFPIN_NO_READERS && (fchown(fd, -1, readers) || fchmod(fd, 0750)))
		return negative_errno();
	return 0;
}
