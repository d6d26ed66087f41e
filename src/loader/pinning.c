// SPDX-License-Identifier: MIT
/* A monitor's directory on bpffs: what is pinned where, and who may open it. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/log.h"
#include "loader/threads.h"
#include "reader/reader.h"
#include "reader/threads.h"

#define GENERATION_PREFIX "generation-"
#define NET_DIRECTORY	  "net"

static const char *const private_names[PINNED_OBJECTS] = {
	[OBJECT_CONTROL] = "control",
	[OBJECT_WRITERS] = "writers",
	[OBJECT_CACHE] = "cache",
	[OBJECT_PLACES] = "places",
	[OBJECT_SLOT_INDEX] = "slot_index",
	[OBJECT_NOTICES] = "notices",
	[OBJECT_CATALOG] = "catalog",
	[OBJECT_POOL] = "pool",
	[OBJECT_MODULES] = "modules",
	[OBJECT_COMMIT] = "commit",
	[OBJECT_SYNCED_FILES] = "synced_files",
};

void monitor_init(struct monitor *monitor)
{
	*monitor = (struct monitor){};
	for_each_row(fd, monitor->fds)
		*fd = -1;
	for_each_row(fd, monitor->history)
		*fd = -1;
	for (int store = 0; store < STORES; store++)
		store_init(&monitor->stores[store], store);
}

void monitor_release(struct monitor *monitor)
{
	while (monitor->link_count)
		close_fd(&monitor->links[--monitor->link_count]);
	free(TAKE_PTR(monitor->links));
	while (monitor->waiting_count)
		close_fd(&monitor->waiting_counters[--monitor->waiting_count]);
	free(TAKE_PTR(monitor->waiting_counters));
	for_each_extra_store(store)
		store_release(&monitor->stores[store]);
	for_each_row(fd, monitor->history)
		close_fd(fd);
	array_unmap(&monitor->control);
	for_each_row(fd, monitor->fds)
		close_fd(fd);
}

int monitor_read(const struct monitor *monitor, const char *cache, struct perfpin_reader **ret)
{
	int fds[PERFPIN_STORE_MAP(STORES, PERFPIN_MAP_HEALTH)];
	const struct perfpin_reader_opts opts = {
		.size = sizeof(opts),
		.fds = fds,
		.fd_count = ARRAY_SIZE(fds),
		.cache = cache,
		.flags = READ_WHOLE_STACKS,
	};
	int err;

	memcpy(fds, monitor->fds, SHARED_MAPS * sizeof(*fds));
	for_each_extra_store(store)
		for_each_store_map(map)
			fds[PERFPIN_STORE_MAP(store, map)] = monitor->stores[store].fds[map];
	err = perfpin_reader_open(&opts, ret);
	if (!err && monitor->fds[OBJECT_THREADS] >= 0)
		err = reader_set_threads_link(*ret, monitor->fds[OBJECT_THREADS]);
	return err ? log_errno(err, "cannot read monitor '%s'", monitor->meta.name) : 0;
}

int pinned_object_by_name(const char *name)
{
	for (int object = 0; object < PINNED_OBJECTS; object++)
		if (streq(name,
			  object < SHARED_MAPS ? shared_map_names[object] : private_names[object]))
			return object;
	return -ENOENT;
}

int monitor_pinned_map(const struct monitor *monitor, const char *name)
{
	const int object = pinned_object_by_name(name);

	return object < 0 ? object : monitor->fds[object];
}

static int object_path(const struct monitor *monitor, int object, char path[static PATH_MAX])
{
	if (object < SHARED_MAPS)
		return format_path(path, "%s/%s", monitor->directory, shared_map_names[object]);
	return format_path(path, "%s/private/%s", monitor->directory, private_names[object]);
}

int monitor_pin_object(const struct monitor *monitor, int object)
{
	char path[PATH_MAX];
	int err = object_path(monitor, object, path);

	if (err)
		return err;
	return bpf_obj_pin(monitor->fds[object], path);
}

static int pin_objects(const struct monitor *monitor)
{
	char path[PATH_MAX];
	int err;

	err = format_path(path, "%s/private/" SYNC_LOCK, monitor->directory);

	if (err)

		return err;
	err = make_directories(path, 0700);
	if (err)
		return err;
	for (int object = 0; object < PINNED_OBJECTS; object++) {
		err = monitor_pin_object(monitor, object);
		if (err)
			return err;
	}
	return history_pin(monitor);
}

int monitor_pin(const struct monitor *monitor)
{
	int err = pin_objects(monitor);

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

static int pin_link(const struct monitor *monitor, int link, __u32 generation, const char *name)
{
	char directory[PATH_MAX], path[PATH_MAX];
	int err;

	err = links_directory(monitor, generation, directory);

	if (err)

		return err;
	if (access(directory, F_OK)) {
		err = make_directories(directory, 0700);
		if (err)
			return err;
	}
	err = format_path(path, "%s/%s", directory, name);
	if (err)
		return err;
	return bpf_obj_pin(link, path);
}

static int keep(struct monitor *monitor, int link, __u32 generation, const char *name)
{
	AUTO(close_fd) int fd = link;
	int err;

	if (!monitor->directory[0]) {
		if (grow_array(&monitor->links, monitor->link_count, sizeof(fd)))
			return log_oom();
		monitor->links[monitor->link_count++] = TAKE_FD(fd);
		return 0;
	}
	err = pin_link(monitor, fd, generation, name);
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
	int err;

	if (!monitor->directory[0])
		return -ENOENT;
	err = links_directory(monitor, generation, directory);
	if (err)
		return err;
	err = format_path(path, "%s/%s", directory, name);
	if (err)
		return err;
	return bpf_obj_get(path);
}

static int open_objects(struct monitor *monitor, int first, int end)
{
	char path[PATH_MAX];

	for (int object = first; object < end; object++) {
		int fd, err = object_path(monitor, object, path);

		if (err)
			return err;
		fd = bpf_obj_get(path);
		if (fd < 0)
			return fd;
		monitor->fds[object] = fd;
	}
	return 0;
}

int monitor_open(struct monitor *monitor, const char *directory)
{
	AUTO(array_unmap) struct mapped_array shared_meta = {};
	int err;

	err = format_path(monitor->directory, "%s", directory);

	if (err)

		return err;
	err = open_objects(monitor, PERFPIN_MAP_META, PERFPIN_MAP_META + 1);
	if (err)
		return err;
	/* Another ABI version may have other pins, so check the version before opening the rest. */
	err = array_map(monitor->fds[PERFPIN_MAP_META], PROT_READ, &shared_meta);
	if (err)
		return err;
	err = meta_check_version(&shared_meta);
	if (err)
		return err;
	err = open_objects(monitor, PERFPIN_MAP_META + 1, OBJECT_SYNCED_FILES);
	if (err)
		return err;
	err = open_objects(monitor, OBJECT_SYNCED_FILES, PINNED_OBJECTS);
	if (err && err != -ENOENT)
		return err;
	err = monitor_map_control(monitor);
	if (err)
		return err;
	if (monitor->control.size != sizeof(struct control))
		return -EBADMSG;
	monitor->meta = monitor_control(monitor)->meta;
	monitor->banks = monitor_control(monitor)->banks;
	err = history_open(monitor);
	if (err)
		return err;
	return stores_open(monitor);
}

/* name is an entry of private/. */
static bool holds_unused_links(const struct control *control, const char *name)
{
	const char *number = after_prefix(name, GENERATION_PREFIX);

	if (number)
		return strtoull(number, NULL, 10) != control->generation;
	return streq(name, NET_DIRECTORY) && !control->meta.config.net;
}

static int remove_unused_links(const struct monitor *monitor)
{
	AUTO(close_dir) DIR *directory = NULL;
	char private[PATH_MAX], path[PATH_MAX];
	const struct dirent *entry;
	int err;

	err = format_path(private, "%s/private", monitor->directory);

	if (err)

		return err;
	directory = opendir(private);
	if (!directory)
		return negative_errno();
	while ((entry = readdir(directory))) {
		if (!holds_unused_links(monitor_control(monitor), entry->d_name))
			continue;
		err = format_path(path, "%s/%s", private, entry->d_name);
		if (err)
			return err;
		err = remove_tree(path);
		if (err)
			return err;
	}
	return 0;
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
	int err;

	for (int map = 0; map < SHARED_MAPS; map++) {
		err = object_path(monitor, map, path);
		if (err)
			return err;
		err = set_access(path, group, mode);
		if (err)
			return err;
	}
	for_each_row(name, history_map_names) {
		err = format_path(path, "%s/%s", monitor->directory, *name);
		if (!err)
			err = set_access(path, group, mode);
		if (err && err != -ENOENT)
			return err;
	}
	for_each_extra_store(store) {
		for_each_store_map(map) {
			err = format_path(path, "%s/%s", monitor->directory,
					  store_types[store].pins[map]);
			if (!err)
				err = set_access(path, group, mode);
			if (err && err != -ENOENT)
				return err;
		}
	}
	return 0;
}

/*
 * Lets a group read the monitor. During a change of group the pins are open to everyone and only
 * the directory restricts access, so at every moment either the old or the new group can open all
 * of them.
 */
int monitor_grant(const struct monitor *monitor)
{
	const gid_t group = monitor_control(monitor)->meta.config.readers;
	mode_t directory_mode = group == PERFPIN_NO_READERS ? 0700 : 0750;
	int err;

	if (!has_access(monitor->directory, group, directory_mode)) {
		err = set_pins_access(monitor, PERFPIN_NO_READERS, 0666);
		if (err)
			return err;
		err = set_access(monitor->directory, group, directory_mode);
		if (err)
			return err;
	}
	/*
	 * The pins are writable because a read-only descriptor cannot be mapped. The maps are
	 * frozen, so no write succeeds.
	 */
	return set_pins_access(monitor, group, group == PERFPIN_NO_READERS ? 0600 : 0660);
}

int monitor_tidy(const struct monitor *monitor)
{
	int err = remove_unused_links(monitor);

	if (!err)
		err = stores_tidy(monitor);
	if (!err)
		err = threads_tidy(monitor);
	if (err)
		return log_errno(err, "cannot remove old links from %s", monitor->directory);
	err = monitor_grant(monitor);
	return err ? log_errno(err, "cannot set who may read %s", monitor->directory) : 0;
}
