// SPDX-License-Identifier: MIT
/*
 * Pins, opens and unpins the stores' maps. The committed meta says which stores a monitor has, and
 * any other pins are the leftovers of a killed upgrade.
 */
#include <bpf/bpf.h>

#include "config/stores.h"
#include "loader/monitor.h"

static int pin_path(const struct monitor *monitor, const struct store *store, int map,
		    char path[static PATH_MAX])
{
	const struct store_type *type = &store_types[store->id];

	if (map < STORE_MAPS)
		return format_path(path, "%s/%s", monitor->directory, type->pins[map]);
	return format_path(path, "%s/private/%s_%s", monitor->directory, type->name,
			   store_map_name(store, map));
}

/* The health map goes first and comes last, so that a reader who finds it finds the others too. */
static int unpin(const struct monitor *monitor, const struct store *store)
{
	char path[PATH_MAX];

	for (int map = PERFPIN_MAP_HEALTH; map < STORE_PINS; map++) {
		int err;

		if (!store_map_name(store, map))
			continue;
		err = pin_path(monitor, store, map, path);
		if (err)
			return err;
		if (unlink(path) && errno != ENOENT)
			return negative_errno();
	}
	return 0;
}

int store_pin(const struct monitor *monitor, const struct store *store)
{
	char path[PATH_MAX];
	int err = unpin(monitor, store);

	for (int map = STORE_PINS - 1; map >= PERFPIN_MAP_HEALTH && !err; map--) {
		if (!store_map_name(store, map))
			continue;
		err = pin_path(monitor, store, map, path);
		if (!err)
			err = bpf_obj_pin(store->fds[map], path);
	}
	if (err)
		return err;
	/* The readers of a running monitor must be able to open these as soon as it commits. */
	return monitor_control(monitor)->generation ? monitor_grant(monitor) : 0;
}

static __u32 count_entries(int fd)
{
	struct bpf_map_info info = {};
	__u32 size = sizeof(info);

	return bpf_obj_get_info_by_fd(fd, &info, &size) ? 0 : info.max_entries;
}

static int open_store(const struct monitor *monitor, struct store *store)
{
	char path[PATH_MAX];
	__u32 banks;

	for (int map = PERFPIN_MAP_HEALTH; map < STORE_PINS; map++) {
		int err;

		if (!store_map_name(store, map))
			continue;
		err = pin_path(monitor, store, map, path);
		if (err)
			return err;
		store->fds[map] = bpf_obj_get(path);
		if (store->fds[map] < 0)
			return TAKE_FD(store->fds[map]);
	}
	banks = count_entries(store->fds[PERFPIN_MAP_HEALTH]);
	if (!banks)
		return -EBADMSG;
	store->layout = (struct perfpin_layout){
		.banks = banks,
		.profile_blocks = count_entries(store->fds[PERFPIN_MAP_PROFILE]) / banks,
		.sample_slots = count_entries(store->fds[PERFPIN_MAP_SAMPLES]) / banks,
		.cache_sets = count_entries(store->fds[STORE_MAP_CACHE]) / banks,
		.events = 1,
		.pool_words = monitor->meta.layout.pool_words,
	};
	store->layout.memory_bytes = store_memory(store->id, &store->layout, getpagesize());
	return 0;
}

int stores_open(struct monitor *monitor)
{
	for_each_extra_store(id) {
		struct store *store = &monitor->stores[id];
		const int err = meta_has_store(&monitor->meta, id) ? open_store(monitor, store) : 0;

		if (err == -ENOENT)
			store_release(store);
		else if (err)
			return err;
	}
	return 0;
}

int stores_tidy(const struct monitor *monitor)
{
	for_each_extra_store(id) {
		const bool is_kept = meta_has_store(&monitor_control(monitor)->meta, id);
		const int err = is_kept ? 0 : unpin(monitor, &monitor->stores[id]);

		if (err)
			return err;
	}
	return 0;
}
