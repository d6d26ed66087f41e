// SPDX-License-Identifier: MIT
#include "loader/parallel.h"

#include <bpf/bpf.h>

#include "features/kernel_types.h"
#include "features/probes.h"
#include "loader/monitor.h"

/* Ample for all loads at once. check_memory() has made sure only of the room for one. */
#define PARALLEL_MEMORY (256 * MIB)

/* The types let bpftool print a map's fields. */
static int create_map(const struct bpf_map *map, const struct btf *types)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = bpf_map__map_flags(map));

	if (bpf_map__btf_value_type_id(map) && btf__fd(types) >= 0) {
		opts.btf_fd = btf__fd(types);
		opts.btf_key_type_id = bpf_map__btf_key_type_id(map);
		opts.btf_value_type_id = bpf_map__btf_value_type_id(map);
	}
	return bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
			      bpf_map__value_size(map), bpf_map__max_entries(map), &opts);
}

int create_pinned_maps(struct monitor *monitor, struct bpf_object *sampler)
{
	__u32 size;
	const void *raw = btf__raw_data(bpf_object__btf(sampler), &size);
	AUTO(free_btf) struct btf *types = raw ? btf__new(raw, size) : NULL;
	struct bpf_map *map;

	if (!types)
		return -ENOMEM;
	/* If the kernel refuses the types, the maps do without, as libbpf's own would. */
	btf__load_into_kernel(types);
	bpf_object__for_each_map(map, sampler)
	{
		const int object = pinned_object_by_name(bpf_map__name(map));
		int err;

		if (object < 0 || monitor->fds[object] >= 0)
			continue;
		err = create_map(map, types);
		if (err < 0)
			return err;
		monitor->fds[object] = err;
		err = bpf_map__reuse_fd(map, monitor->fds[object]);
		if (err)
			return err;
	}
	return 0;
}

static void *load_object(void *context)
{
	struct parallel_load *load = context;

	load->err = bpf_object__load(load->object);
	return NULL;
}

static bool has_room(const struct monitor *monitor)
{
	struct memory_limit limit;

	probe_memory_limit(&limit);
	return limit.room >= monitor->meta.layout.memory_bytes + PARALLEL_MEMORY;
}

void parallel_load_begin(struct parallel_load *load, const struct monitor *monitor,
			 struct bpf_object *object)
{
	load->object = object;
	load->is_running =
		has_room(monitor) && pthread_create(&load->thread, NULL, load_object, load) == 0;
	if (!load->is_running)
		load_object(load);
}

int parallel_load_end(struct parallel_load *load)
{
	if (TAKE(load->is_running, false))
		pthread_join(load->thread, NULL);
	return load->err;
}
