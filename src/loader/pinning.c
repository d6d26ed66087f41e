// SPDX-License-Identifier: MIT
/* A monitor's directory on bpffs: what is pinned where, and who may open it. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/log.h"
#include "loader/monitor.h"

#define GENERATION_PREFIX "generation-"
#define NET_DIRECTORY	  "net"

static const char *const private_names[PINNED_OBJECTS] = {
	[OBJECT_CONTROL] = "control",	    [OBJECT_WRITERS] = "writers",
	[OBJECT_CACHE] = "cache",	    [OBJECT_PLACES] = "places",
	[OBJECT_SLOT_INDEX] = "slot_index", [OBJECT_NOTICES] = "notices",
	[OBJECT_CATALOG] = "catalog",	    [OBJECT_POOL] = "pool",
	[OBJECT_MODULES] = "modules",	    [OBJECT_COMMIT] = "commit",
};

void monitor_init(struct monitor *monitor)
{
	*monitor = (struct monitor){};
	for_each_row(fd, monitor->fds)
		*fd = -1;
}

void monitor_release(struct monitor *monitor)
{
	while (monitor->link_count)
		close_fd(&monitor->links[--monitor->link_count]);
	free(TAKE_PTR(monitor->links));
	array_unmap(&monitor->control);
	for_each_row(fd, monitor->fds)
		close_fd(fd);
}

int monitor_read(const struct monitor *monitor, const char *cache, struct perfpin_reader **ret)
{
	const struct perfpin_reader_opts opts = { sizeof(opts), .fds = monitor->fds,
						  .fd_count = SHARED_MAPS, .cache = cache };
	int err = perfpin_reader_open(&opts, ret);

	return err ? log_errno(err, "cannot read monitor '%s'", monitor->meta.name) : 0;
}

static int object_path(const struct monitor *monitor, int object, char path[static PATH_MAX])
{
	if (object < SHARED_MAPS)
		return format_path(path, "%s/%s", monitor->directory, shared_map_names[object]);
	return format_path(path, "%s/private/%s", monitor->directory, private_names[object]);
}

int monitor_pin(const struct monitor *monitor)
{
	char path[PATH_MAX];
	int err = format_path(path, "%s/private/" SYNC_LOCK, monitor->directory) ?:
			  make_directories(path, 0700);

	for (int object = 0; object < PINNED_OBJECTS && !err; object++)
		err = object_path(monitor, object, path) ?: bpf_obj_pin(monitor->fds[object], path);
	return err ? log_errno(err, "cannot pin in %s", monitor->directory) : 0;
}

static int links_directory(const struct monitor *monitor, __u32 generation,
			   char path[static PATH_MAX])
{
	if (!generation)
		return format_path(path, "%s/private/" NET_DIRECTORY, monitor->directory);
	return format_path(path, "%s/private/" GENERATION_PREFIX "%u", monitor->directory,
			   generation);
}

static int keep(struct monitor *monitor, int link, __u32 generation, const char *name)
{
	char directory[PATH_MAX], path[PATH_MAX];
	AUTO(close_fd) int fd = link;
	int err;

	if (!monitor->directory[0]) {
		if (grow_array(&monitor->links, monitor->link_count, sizeof(fd)))
			return log_oom();
		monitor->links[monitor->link_count++] = TAKE_FD(fd);
		return 0;
	}
	err = links_directory(monitor, generation, directory);
	if (!err && access(directory, F_OK))
		err = make_directories(directory, 0700);
	err = err ?: format_path(path, "%s/%s", directory, name) ?: bpf_obj_pin(fd, path);
	return err ? log_errno(err, "cannot pin %s in %s", name, monitor->directory) : 0;
}

int monitor_keep_link(struct monitor *monitor, int link, const char *name_format, ...)
{
	char name[64];
	va_list args;

	va_start(args, name_format);
	vsnprintf(name, sizeof(name), name_format, args);
	va_end(args);
	return keep(monitor, link, monitor->meta.generation, name);
}

int monitor_keep_net_link(struct monitor *monitor, int link, const char *name)
{
	return keep(monitor, link, 0, name);
}

int monitor_open_kept(const struct monitor *monitor, __u32 generation, const char *name)
{
	char directory[PATH_MAX], path[PATH_MAX];
	int err = monitor->directory[0] ? links_directory(monitor, generation, directory) : -ENOENT;

	return err ?: format_path(path, "%s/%s", directory, name) ?: bpf_obj_get(path);
}

static int open_objects(struct monitor *monitor, int first, int end)
{
	char path[PATH_MAX];

	for (int object = first; object < end; object++) {
		int fd = object_path(monitor, object, path) ?: bpf_obj_get(path);

		if (fd < 0)
			return fd;
		monitor->fds[object] = fd;
	}
	return 0;
}

int monitor_open(struct monitor *monitor, const char *directory)
{
	AUTO(array_unmap) struct mapped_array shared_meta = {};
	int err = format_path(monitor->directory, "%s", directory);

	err = err ?: open_objects(monitor, PERFPIN_MAP_META, PERFPIN_MAP_META + 1);
	/* Another version may have other pins, so ask before looking for ours. */
	err = err ?: array_map(monitor->fds[PERFPIN_MAP_META], PROT_READ, &shared_meta);
	err = err ?: meta_check_version(&shared_meta);
	err = err ?: open_objects(monitor, PERFPIN_MAP_META + 1, PINNED_OBJECTS);
	err = err ?: monitor_map_control(monitor);
	if (err)
		return err;
	if (monitor->control.size != sizeof(struct control))
		return -EBADMSG;
	monitor->meta = monitor_control(monitor)->meta;
	monitor->banks = monitor_control(monitor)->banks;
	return 0;
}

static int remove_unused_links(const struct monitor *monitor)
{
	const struct control *control = monitor_control(monitor);
	AUTO(close_dir) DIR *directory = NULL;
	char private[PATH_MAX], path[PATH_MAX];
	const struct dirent *entry;
	int err = format_path(private, "%s/private", monitor->directory);

	directory = err ? NULL : opendir(private);
	if (!directory)
		return err ?: negative_errno();
	while (!err && (entry = readdir(directory))) {
		const char *number = after_prefix(entry->d_name, GENERATION_PREFIX);

		if (number ? strtoull(number, NULL, 10) != control->generation :
			     streq(entry->d_name, NET_DIRECTORY) && !control->meta.config.net)
			err = format_path(path, "%s/%s", private, entry->d_name) ?:
										   remove_tree(path);
	}
	return err;
}

static bool has_access(const char *path, gid_t group, mode_t mode)
{
	struct stat status;

	return lstat(path, &status) == 0 && (status.st_mode & 0777) == mode &&
	       (group == PERFPIN_NO_READERS || status.st_gid == group);
}

/* chown() leaves the group as it is for PERFPIN_NO_READERS, which is (gid_t)-1. */
static int set_access(const char *path, gid_t group, mode_t mode)
{
	if (has_access(path, group, mode))
		return 0;
	return chown(path, -1, group) || chmod(path, mode) ? negative_errno() : 0;
}

static int set_pins_access(const struct monitor *monitor, gid_t group, mode_t mode)
{
	char path[PATH_MAX];
	int err = 0;

	for (int map = 0; map < SHARED_MAPS && !err; map++)
		err = object_path(monitor, map, path) ?: set_access(path, group, mode);
	return err;
}

/*
 * While the group changes the directory alone decides, so one group can read all pins at any time.
 */
static int grant(const struct monitor *monitor, gid_t group)
{
	mode_t directory_mode = group == PERFPIN_NO_READERS ? 0700 : 0750;
	int err = 0;

	if (!has_access(monitor->directory, group, directory_mode)) {
		err = set_pins_access(monitor, PERFPIN_NO_READERS, 0666);
		err = err ?: set_access(monitor->directory, group, directory_mode);
	}
	/* Writable, because a read-only descriptor cannot be mapped. The maps are frozen. */
	return err ?: set_pins_access(monitor, group, group == PERFPIN_NO_READERS ? 0600 : 0660);
}

int monitor_tidy(const struct monitor *monitor)
{
	int err = remove_unused_links(monitor);

	if (err)
		return log_errno(err, "cannot remove old links from %s", monitor->directory);
	err = grant(monitor, monitor_control(monitor)->meta.config.readers);
	return err ? log_errno(err, "cannot set who may read %s", monitor->directory) : 0;
}
