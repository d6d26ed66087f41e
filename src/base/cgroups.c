// SPDX-License-Identifier: MIT
#include "base/cgroups.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/mounts.h"

static bool next_cgroup_mount(struct mount_table *table, struct mount_entry *ret)
{
	while (next_mount(table, ret))
		if (after_prefix(ret->type, "cgroup"))
			return true;
	return false;
}

static bool is_v2(const struct mount_entry *mount)
{
	return streq(mount->type, "cgroup2");
}

bool cgroup2_in_use(void)
{
	AUTO(close_mounts) struct mount_table table = open_mounts();
	struct mount_entry mount;
	char path[PATH_MAX];
	bool only_v1 = false;

	while (next_cgroup_mount(&table, &mount)) {
		if (is_v2(&mount))
			return true;
		only_v1 = true;
	}
	/* A container may have no cgroup mount at all. */
	return !only_v1 && cgroup_of_self("", path) == 0;
}

/* Returns the rest of path, empty or from its slash on, or NULL if it is not below ancestor. */
static const char *path_below(const char *path, const char *ancestor)
{
	const char *rest = after_prefix(path, streq(ancestor, "/") ? "" : ancestor);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
	return path_below(path, ancestor) != NULL;
}

bool cgroup_matches(const char *path, const char *glob)
{
	char pattern[2 * PATH_MAX], *end = pattern;

	if (!cgroup_is_glob(glob))
		return cgroup_is_within(path, glob);
	for (; *glob && end < pattern + sizeof(pattern) - 2; *end++ = *glob++)
		if (*glob == '[' || *glob == '\\')
			*end++ = '\\';
	*end = '\0';
	/* No glob matches the root, which has no name for a '*' to stand for. */
	return path[1] && fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

/*
 * Appends text to base, which is tidy. Leading ".." climb base, as /proc writes them in a
 * namespace.
 */
static int tidy_path(const char *base, const char *text, char path[static PATH_MAX])
{
	bool may_climb = true;
	char *end;

	if (strlen(base) + strlen(text) + 2 > PATH_MAX)
		return -ENAMETOOLONG;
	end = stpcpy(path, streq(base, "/") ? "" : base);
	for (size_t length; *(text += strspn(text, "/")); text += length) {
		length = strcspn(text, "/");
		if (length > 2 || strspn(text, ".") != length) {
			end += sprintf(end, "/%.*s", (int)length, text);
			may_climb = false;
		} else if (length == 2 && may_climb && end > path) {
			*(end = strrchr(path, '/')) = '\0';
		} else {
			/* "." would become the root, and so select the whole host. */
			return -EINVAL;
		}
	}
	if (end == path)
		memcpy(path, "/", sizeof("/"));
	return 0;
}

/*
 * Opens the directory of the namespace's root, which is at root on the host. NULL if not mounted.
 */
static DIR *open_namespace_root(const char *root)
{
	AUTO(close_mounts) struct mount_table table = open_mounts();
	char top[PATH_MAX], directory[PATH_MAX];
	struct mount_entry mount;

	while (next_cgroup_mount(&table, &mount)) {
		const char *below = is_v2(&mount) && !tidy_path(root, mount.root, top) ?
					    path_below(root, top) :
					    NULL;

		if (below && !format_path(directory, "%s%s", mount.point, below))
			return opendir(directory);
	}
	return NULL;
}

/* Only the path's first name must exist, so that a cgroup can be selected after its removal. */
static bool begins_in_namespace(const char *root, const char *path)
{
	char first[PATH_MAX], other[PATH_MAX];
	AUTO(close_dir) DIR *directory = NULL;
	const struct dirent *entry;

	if (cgroup_is_within(path, root))
		return false;
	snprintf(first, sizeof(first), "/%.*s", (int)strcspn(path + 1, "/"), path + 1);
	if (!first[1] || (!cgroup_of_self("", other) && cgroup_matches(other, first)))
		return true;
	directory = open_namespace_root(root);
	while (directory && (entry = readdir(directory)))
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    !format_path(other, "/%s", entry->d_name) && cgroup_matches(other, first))
			return true;
	return false;
}

int cgroup_normalize(const char *argument, const char *root, char path[static PATH_MAX])
{
	AUTO(close_mounts) struct mount_table table = open_mounts();
	char joined[PATH_MAX];
	struct mount_entry mount;

	if (!*argument || strchr(argument, '\n'))
		return -EINVAL;
	/* A path that begins with ".." is valid only from a namespace's root. */
	if (tidy_path("/", argument, path))
		return tidy_path(root, argument, path);
	while (next_cgroup_mount(&table, &mount)) {
		const char *below = path_below(path, mount.point);

		if (!below)
			continue;
		if (!is_v2(&mount))
			return -EMEDIUMTYPE;
		if (format_path(joined, "%s/%s", mount.root, below))
			return -ENAMETOOLONG;
		return tidy_path(root, joined, path);
	}
	return begins_in_namespace(root, path) ? tidy_path(root, argument, path) : 0;
}

int cgroup_namespace_root(const char *own_on_host, char root[static PATH_MAX])
{
	char own[PATH_MAX];
	int length;

	if (cgroup_of_self("", own))
		return -ENOENT;
	if (streq(own, "/"))
		own[0] = '\0';
	length = (int)strlen(own_on_host) - (int)strlen(own);
	if (length < 0 || !streq(own_on_host + length, own))
		return -EXDEV;
	return format_path(root, "%.*s", MAX(length, 1), own_on_host);
}

int cgroup_directory(const char *path, char directory[static PATH_MAX])
{
	AUTO(close_mounts) struct mount_table table = open_mounts();
	struct mount_entry mount;

	while (next_cgroup_mount(&table, &mount)) {
		const char *below = path_below(path, mount.root);

		if (below && is_v2(&mount))
			return format_path(directory, "%s%s", mount.point, below);
	}
	return -ENOENT;
}

size_t cgroup_undelegated_length(const char *path)
{
	char directory[PATH_MAX], name[NAME_MAX + 1];
	AUTO(close_fd) int parent = -1;
	size_t length = 0;
	struct stat status;

	if (cgroup_directory("/", directory) == 0)
		parent = open(directory, O_PATH | O_CLOEXEC);
	while (path[length] && fstat(parent, &status) == 0 && status.st_uid == 0) {
		AUTO(close_fd) int above = TAKE_FD(parent);
		const size_t size = strcspn(path + length + 1, "/");

		snprintf(name, sizeof(name), "%.*s", (int)size, path + length + 1);
		parent = openat(above, name, O_PATH | O_CLOEXEC);
		length += 1 + size;
	}
	return length;
}

int cgroup_of_process(const char *pid, const char *controller, char path[static PATH_MAX])
{
	AUTO(close_file)
	FILE *file = format_path(path, "/proc/%s/cgroup", pid) ? NULL : fopen(path, "re");
	char line[PATH_MAX + 64], prefix[32];

	snprintf(prefix, sizeof(prefix), ":%s:", controller);
	while (file && fgets(line, sizeof(line), file)) {
		const char *found = after_prefix(strchrnul(line, ':'), prefix);

		if (found)
			return format_path(path, "%.*s", (int)strcspn(found, "\n"), found);
	}
	return -ENOENT;
}

bool cgroup_next_in_scope(const char **rest, char path[static PATH_MAX])
{
	const char *start = *rest, *end = strchrnul(start, '\n');

	snprintf(path, PATH_MAX, "%.*s", (int)(end - start), start);
	*rest = *end ? end + 1 : end;
	return *start != '\0';
}

bool cgroup_in_scope(const char *path, const char *scope)
{
	char glob[PATH_MAX];

	for (const char *rest = scope; cgroup_next_in_scope(&rest, glob);)
		if (cgroup_matches(path, glob))
			return true;
	return !*scope;
}

/* False also if the type cannot be read, as for the root cgroup, which has none. */
static bool has_type(const char *directory, const char *type)
{
	char path[PATH_MAX], line[32];
	AUTO(close_file)
	FILE *file = format_path(path, "%s/cgroup.type", directory) ? NULL : fopen(path, "re");

	return file && fgets(line, sizeof(line), file) && streq(line, type);
}

/* The directory has a link for each thread, besides the usual two. */
static bool has_one_thread(const char *task_directory)
{
	struct stat status;

	return stat(task_directory, &status) == 0 && status.st_nlink == 3;
}

bool process_in_scope(const char *pid, const char *scope)
{
	char cgroup[PATH_MAX], path[PATH_MAX], tasks[PATH_MAX];
	AUTO(close_dir) DIR *threads = NULL;
	const struct dirent *entry;

	if (cgroup_of_process(pid, "", cgroup))
		return false;
	if (cgroup_in_scope(cgroup, scope))
		return true;
	if (format_path(tasks, "/proc/%s/task", pid) || has_one_thread(tasks))
		return false;
	/* In a plain domain, all threads are in the main thread's cgroup. */
	if (!cgroup_directory(cgroup, path) && has_type(path, "domain\n"))
		return false;
	threads = opendir(tasks);
	while (threads && (entry = readdir(threads)))
		if (entry->d_name[0] != '.' && !cgroup_of_process(entry->d_name, "", cgroup) &&
		    cgroup_in_scope(cgroup, scope))
			return true;
	return false;
}

int cgroup_create(const char *directory)
{
	AUTO(close_fd) int type = -1;
	char path[PATH_MAX];
	int err = format_path(path, "%s/cgroup.type", directory);

	if (err)
		return err;
	if (mkdir(directory, 0755))
		return negative_errno();
	if (!has_type(directory, "domain invalid\n"))
		return 0;
	type = open(path, O_WRONLY | O_CLOEXEC);
	if (type >= 0 && write(type, "threaded", strlen("threaded")) > 0)
		return 0;
	err = negative_errno();
	rmdir(directory);
	return err;
}

bool scope_find_recreated(const struct perfpin_meta *meta, char path[static PATH_MAX])
{
	const char *rest = meta->config.cgroups;
	char directory[PATH_MAX];
	struct stat status;

	if (!meta->config.kernel_scope || !in_host_cgroup_namespace())
		return false;
	/* A cgroup's id is the inode number of its directory. */
	for_each_row(id, meta->scope_ids)
		if (cgroup_next_in_scope(&rest, path) && !cgroup_directory(path, directory) &&
		    stat(directory, &status) == 0 && status.st_ino != *id)
			return true;
	return false;
}
