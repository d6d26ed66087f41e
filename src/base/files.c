// SPDX-License-Identifier: MIT
#include "base/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <sys/stat.h>

int format_path(char path[static PATH_MAX], const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length >= 0 && length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int read_line(const char *path, char *line, size_t size)
{
	AUTO(close_file) FILE *file = fopen(path, "re");

	if (!file)
		return negative_errno();
	if (!fgets(line, (int)size, file))
		return -ENODATA;
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

long read_kernel_setting(const char *name, long fallback)
{
	char path[PATH_MAX], line[32];

	if (format_path(path, "/proc/sys/kernel/%s", name) || read_line(path, line, sizeof(line)))
		return fallback;
	return strtol(line, NULL, 10);
}

int reopen_regular(int handle)
{
	struct stat status;
	char again[32];
	int fd;

	if (fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -ENOEXEC;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the file's owner could block this with a lease. */
	fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

int open_regular(const char *path)
{
	AUTO(close_fd) int handle = open(path, O_PATH | O_CLOEXEC);

	return handle < 0 ? negative_errno() : reopen_regular(handle);
}

FILE *file_from_fd(int fd)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file)
		close_fd(&fd);
	return file;
}

int make_directories(const char *path, mode_t mode)
{
	char partial[PATH_MAX];
	size_t length = 0;

	while (path[length]) {
		length += strspn(path + length, "/");
		length += strcspn(path + length, "/");
		if (format_path(partial, "%.*s", (int)length, path))
			return -ENAMETOOLONG;
		if (mkdir(partial, mode) ? errno != EEXIST : chmod(partial, mode))
			return negative_errno();
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	return remove(path) && errno != ENOENT ? -1 : 0;
}

int remove_tree(const char *path)
{
	if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) && errno != ENOENT)
		return negative_errno();
	return 0;
}

static mode_t default_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

int replacement_open(struct replacement *replacement, const char *path)
{
	AUTO(close_fd) int fd = -1;
	struct stat old;
	bool exists = lstat(path, &old) == 0;

	*replacement = (struct replacement){};
	if (format_path(replacement->path, "%s", path) ||
	    format_path(replacement->temporary, "%s" TEMPORARY_SUFFIX, path))
		return -ENAMETOOLONG;
	if (!exists || S_ISREG(old.st_mode))
		fd = mkostemp(replacement->temporary, O_CLOEXEC);
	if (fd >= 0) {
		fchmod(fd, exists ? old.st_mode & 0777 : default_file_mode());
	} else {
		/* Write in place, also when the file is writable and its directory is not. */
		replacement->temporary[0] = '\0';
		if (exists && (!S_ISREG(old.st_mode) || errno == EACCES))
			fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	}
	if (fd < 0)
		return negative_errno();
	replacement->file = fdopen(fd, "w");
	if (!replacement->file)
		return negative_errno();
	(void)TAKE_FD(fd);
	return 0;
}

int replacement_commit(struct replacement *replacement)
{
	FILE *file = TAKE_PTR(replacement->file);
	bool failed = fflush(file) || ferror(file);
	struct stat status;

	/* A file that is written in place keeps its old content until there is new. */
	if (!failed && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
		failed = ftruncate(fileno(file), ftell(file));

	if (!failed && replacement->durable && replacement->temporary[0])
		failed = fsync(fileno(file));
	if (fclose(file) || failed)
		return negative_errno();
	if (replacement->temporary[0] && rename(replacement->temporary, replacement->path))
		return negative_errno();
	replacement->temporary[0] = '\0';
	return 0;
}

void replacement_discard(struct replacement *replacement)
{
	close_file(&replacement->file);
	if (replacement->temporary[0])
		unlink(replacement->temporary);
}
