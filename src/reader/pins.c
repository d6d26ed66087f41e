// SPDX-License-Identifier: MIT
#include "reader/pins.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <bpf/bpf.h>

#include "base/files.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

const char *const shared_map_names[SHARED_MAPS] = {
	[PERFPIN_MAP_META] = "meta",	   [PERFPIN_MAP_HEALTH] = "health",
	[PERFPIN_MAP_PROFILE] = "profile", [PERFPIN_MAP_SAMPLES] = "samples",
	[PERFPIN_MAP_DELTAS] = "deltas",   [PERFPIN_MAP_CGROUPS] = "cgroups",
	[PERFPIN_MAP_CENSUS] = "census",
};

const char *pins_root(const char *given)
{
	const char *root = given ? given : secure_getenv("PERFPIN_ROOT");

	return root && *root ? root : PERFPIN_DEFAULT_ROOT;
}

bool monitor_name_is_valid(const char *name)
{
	size_t length = strspn(name, ALPHANUMERIC "-_");

	return strspn(name, ALPHANUMERIC) && !name[length] && length < PERFPIN_NAME_SIZE;
}

int pins_next_name(const char *root, char name[static PERFPIN_NAME_SIZE])
{
	AUTO(close_dir) DIR *directory = opendir(pins_root(root));
	char next[PERFPIN_NAME_SIZE] = "";
	const struct dirent *entry;

	if (!directory)
		return negative_errno();
	while ((entry = readdir(directory)))
		if (entry->d_type == DT_DIR && monitor_name_is_valid(entry->d_name) &&
		    strcmp(entry->d_name, name) > 0 && (!*next || strcmp(entry->d_name, next) < 0))
			memcpy(next, entry->d_name, strlen(entry->d_name) + 1);
	if (!*next)
		return -ENOENT;
	memcpy(name, next, sizeof(next));
	return 0;
}

int pin_open(const char *directory, const char *name)
{
	char path[PATH_MAX];
	int fd;

	if (format_path(path, "%s/%s", directory, name))
		return -ENAMETOOLONG;
	/* A read-only descriptor cannot be mapped at all. The map is safe because it is frozen. */
	fd = bpf_obj_get(path);
	return fd < 0 ? negative_errno() : fd;
}

int array_map(int fd, int protection, struct mapped_array *ret)
{
	struct bpf_map_info info = {};
	__u32 info_size = sizeof(info);
	size_t size;
	void *base;

	if (bpf_obj_get_info_by_fd(fd, &info, &info_size))
		return negative_errno();
	if (info.type != BPF_MAP_TYPE_ARRAY || !(info.map_flags & BPF_F_MMAPABLE))
		return -EBADMSG;
	size = (size_t)info.value_size * info.max_entries;
	base = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return negative_errno();
	/* A child process may parse a workload's files, and must not be able to write this map. */
	if (protection & PROT_WRITE)
		madvise(base, size, MADV_DONTFORK);
	*ret = (struct mapped_array){ .base = base,
				      .size = size,
				      .value_size = info.value_size,
				      .entries = info.max_entries,
				      .id = info.id };
	return 0;
}

struct array_shape shared_map_shape(const struct perfpin_layout *layout, enum perfpin_map map)
{
	const __u64 banks = layout->banks;
	const struct array_shape shapes[SHARED_MAPS] = {
		[PERFPIN_MAP_META] = { sizeof(struct perfpin_meta), 1 },
		[PERFPIN_MAP_HEALTH] = { sizeof(struct perfpin_health), banks },
		[PERFPIN_MAP_PROFILE] = { sizeof(struct perfpin_block),
					  banks * layout->profile_blocks },
		[PERFPIN_MAP_SAMPLES] = { sizeof(struct perfpin_sample),
					  banks * layout->sample_slots },
		/* A map cannot be empty. */
		[PERFPIN_MAP_DELTAS] = { sizeof(__u64),
					 MAX(banks * layout->sample_slots * delta_words(layout),
					     1) },
		[PERFPIN_MAP_CGROUPS] = { sizeof(struct perfpin_cgroup_slot),
					  layout->cgroups + 1ULL },
		[PERFPIN_MAP_CENSUS] = { sizeof(struct perfpin_census), 1 },
	};

	return shapes[map];
}

int array_map_as(int fd, struct array_shape shape, struct mapped_array *ret)
{
	size_t size = shape.value_size * shape.entries;
	struct statfs filesystem;
	void *base;

	if (fstatfs(fd, &filesystem))
		return negative_errno();
	/* Accept only maps. A map refuses a mapping beyond its end, but a file raises SIGBUS later.
	 */
	if (filesystem.f_type != ANON_INODE_FS_MAGIC || shape.entries > UINT32_MAX)
		return -EBADMSG;
	base = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return errno == ENOMEM ? -ENOMEM : -EBADMSG;
	*ret = (struct mapped_array){
		.base = base, .size = size, .value_size = shape.value_size, .entries = shape.entries
	};
	return 0;
}

int array_count_entries(int fd, __u64 *ret)
{
	static const char key[] = "max_entries:";
	AUTO(close_file) FILE *file = NULL;
	char line[128];

	snprintf(line, sizeof(line), "/proc/thread-self/fdinfo/%d", fd);
	file = fopen(line, "re");
	if (!file)
		return errno == ENOENT ? -ENOSYS : negative_errno();
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, strlen(key)) == 0) {
			*ret = strtoull(line + strlen(key), NULL, 10);
			return 0;
		}
	}
	return -EBADMSG;
}

void array_unmap(struct mapped_array *array)
{
	if (array->is_allocated)
		free(TAKE_PTR(array->base));
	else if (array->base)
		munmap(TAKE_PTR(array->base), array->size);
}

int meta_check_version(const struct mapped_array *map)
{
	const struct perfpin_meta *meta = map->base;

	if (map->size < offsetof(struct perfpin_meta, sequence) || meta->magic != PERFPIN_MAGIC)
		return -EBADMSG;
	return meta->abi == PERFPIN_ABI_VERSION ? 0 : -EPROTO;
}

bool meta_is_sane(const struct perfpin_meta *meta)
{
	const struct perfpin_layout *layout = &meta->layout;

	return layout->events && layout->events <= PERFPIN_MAX_EVENTS &&
	       layout->counters <= PERFPIN_MAX_COUNTERS && layout->banks &&
	       layout->banks <= PERFPIN_MAX_CPUS && layout->cgroups <= PERFPIN_MAX_CGROUPS &&
	       meta->config.window_ns && meta->config.window_ns <= UINT32_MAX * NSEC_PER_SEC;
}
