// SPDX-License-Identifier: MIT
/*
 * The input is each of the files in which a host describes its containers, mounts and mappings. Its
 * first line is also the name of a log, a cgroup's path and the kernel's version.
 */
#include <fcntl.h>

#include "base/files.h"
#include "base/maps.h"
#include "base/mounts.h"
#include "features/kernel_version.h"
#include "fuzz.h"
#include "labels/node.h"

#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD	  "01234567-89ab-cdef-0123-456789abcdef"

static const char *root;

/* With no data, this removes the file. */
static void put_file(const char *directory, const char *name, const void *data, size_t size)
{
	AUTO(close_fd) int fd = -1;
	char path[PATH_MAX];

	require(!format_path(path, "%s/%s", root, directory));
	make_directories(path, 0700);
	if (strchr(name, '/') || format_path(path, "%s/%s/%s", root, directory, name))
		return;
	unlink(path);
	fd = data ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	require(fd < 0 || write(fd, data, size) == (ssize_t)size);
}

static void put_files(const char *log, const void *data, size_t size)
{
	put_file("var/lib/docker/containers/" CONTAINER, "config.v2.json", data, size);
	put_file("var/lib/containers/storage/overlay-containers", "containers.json", data, size);
	put_file("var/log/pods", log, data, 0);
	put_file("var/log/containers", log, data, 0);
}

/* The symbol cache must give back every container that the node has named. */
static void check_containers(const char *cgroup)
{
	AUTO(node_files_release) struct node_files node = NODE_FILES_INIT;
	AUTO(containers_release) struct containers named = {};
	AUTO(containers_release) struct containers cached = {};
	AUTO(close_file) FILE *cache = fdopen(file_of("", 0), "w+");

	require(!node_files_name_cgroup(&node, "/kubepods/pod" POD "/" CONTAINER, &named));
	require(!node_files_name_cgroup(&node, cgroup, &named));
	containers_write(&named, cache);
	rewind(cache);
	require(!containers_read(&cached, cache));
	require(cached.count == named.count);
}

static void read_proc_files(const uint8_t *data, size_t size)
{
	AUTO(close_mounts) struct mount_table mounts = { .file = fdopen(file_of(data, size), "r") };
	AUTO(close_file) FILE *maps = fdopen(file_of(data, size), "r");
	struct maps_entry mapping;
	struct mount_entry mount;

	while (next_mount(&mounts, &mount))
		require(MAX(strlen(mount.type), strlen(mount.root) + strlen(mount.point)) <= size);
	while (maps_read(maps, &mapping))
		require(MAX(strlen(mapping.identity), strlen(mapping.name)) <= size);
}

FUZZ(data, size)
{
	AUTO(free_ptr) char *line = text_of(data, size);

	if (!root) {
		root = make_scratch_directory();
		setenv("PERFPIN_HOST_ROOT", root, 1);
	}
	*strchrnul(line, '\n') = '\0';
	put_files(line, data, size);
	check_containers(line);
	put_files(line, NULL, 0);
	label_matches(LABEL_CONTAINER, line, "docker://0123");
	kernel_reads_user_safely(line, line);
	read_proc_files(data, size);
	return 0;
}
