// SPDX-License-Identifier: MIT
#include "reader/pins.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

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
	*ret = (struct mapped_array){ base, size, info.value_size, info.max_entries, info.id };
	return 0;
}

void array_unmap(struct mapped_array *array)
{
	if (array->base)
		munmap(TAKE_PTR(array->base), array->size);
}

int meta_check_version(const struct mapped_array *map)
{
	const struct perfpin_meta *meta = map->base;

	if (map->size < offsetof(struct perfpin_meta, sequence) || meta->magic != PERFPIN_MAGIC)
		return -EBADMSG;
	return meta->abi == PERFPIN_ABI_VERSION ? 0 : -EPROTO;
}
