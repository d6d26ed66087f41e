// SPDX-License-Identifier: MIT
#include "symbols/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "symbols/symtab_file.h"

int cache_create(const char *cache, __u32 readers, char directory[static PATH_MAX])
{
	AUTO(close_fd) int fd = -1;
	struct stat status;
	int err = make_directories(cache, 0755);

	if (err)
		return err;
	err = cache_directory(cache, readers, directory);
	if (err)
		return err;
	err = make_directories(directory, 0700);
	if (err)
		return err;
	fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		return negative_errno();
	/* Another owner could choose the names that every reader sees. */
	if (status.st_uid != geteuid())
		return -EPERM;
	if (readers != PERFPIN_NO_READERS && (fchown(fd, -1, readers) || fchmod(fd, 0750)))
		return negative_errno();
	return 0;
}

int cache_begin(const char *directory, const char *name, struct replacement *ret)
{
	char path[PATH_MAX];
	int err = format_path(path, "%s/%s", directory, name);

	if (err)
		return err;
	err = replacement_open(ret, path);
	if (err)
		return err;
	return fchmod(fileno(ret->file), 0644) ? negative_errno() : 0;
}

int cache_save(const char *directory, const char *name, const char *key,
	       const struct symtab *symtab)
{
	AUTO(replacement_discard) struct replacement out = {};
	int err = cache_begin(directory, name, &out);

	if (err)
		return err;
	table_write(out.file, key, symtab);
	return replacement_commit(&out);
}

/* This sets only the access time: the mtime of a perf map's copy shows how fresh it is. */
bool cache_touch(const char *directory, const char *name)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } };
	char path[PATH_MAX];

	return !format_path(path, "%s/%s", directory, name) &&
	       utimensat(AT_FDCWD, path, times, 0) == 0;
}

struct cached {
	char name[NAME_MAX + 1];
	time_t used;
	__u64 size;
};

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct cached *)right)->used, ((const struct cached *)left)->used);
}

void cache_trim(const char *path, __u64 limit)
{
	AUTO(close_dir) DIR *directory = opendir(path);
	AUTO(free_ptr) struct cached *files = NULL;
	const struct dirent *entry;
	struct stat status;
	size_t count = 0;
	__u64 total = 0;

	while (directory && (entry = readdir(directory)) &&
	       !grow_array(&files, count, sizeof(*files))) {
		if (streq(entry->d_name, KERNEL_SYMBOLS) ||
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		files[count] = (struct cached){ .used = MAX(status.st_atime, status.st_mtime),
						.size = status.st_blocks * 512ULL };
		memcpy(files[count++].name, entry->d_name, strlen(entry->d_name));
	}
	if (count)
		qsort(files, count, sizeof(*files), compare_newest_first);
	for (size_t i = 0; i < count; i++)
		if ((total += files[i].size) > limit)
			unlinkat(dirfd(directory), files[i].name, 0);
}
