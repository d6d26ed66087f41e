// SPDX-License-Identifier: MIT
/* Takes a monitor's stores through the steps of a new generation. */
#include "config/stores.h"

#include "base/log.h"
#include "base/units.h"
#include "features/checks.h"
#include "loader/monitor.h"

const struct store_loader *const store_loaders[STORES] = {
	[PERFPIN_STORE_WAITS] = &waits_loader,
	[PERFPIN_STORE_EXITS] = &exits_loader,
	[PERFPIN_STORE_MEMORY] = &growth_loader,
};

/* What the budget leaves for one more store. */
static __u64 find_room(const struct monitor *monitor)
{
	const struct perfpin_meta *meta = &monitor->meta;
	__u64 used = meta->layout.memory_bytes - meta->later[PERFPIN_META_STORES_MEMORY];

	if (!meta->config.memory)
		return UINT64_MAX;
	for_each_extra_store(store)
		used += monitor->stores[store].layout.memory_bytes;
	return meta->config.memory - MIN(used, meta->config.memory);
}

int stores_plan_upgrade(struct monitor *monitor)
{
	const struct perfpin_meta *meta = &monitor->meta;
	__u64 added = 0;

	for_each_extra_store(store)
		if (!store_is_wanted(&meta->config, store))
			store_release(&monitor->stores[store]);
	for_each_extra_store(store) {
		struct perfpin_layout *layout = &monitor->stores[store].layout;
		int err;

		if (!store_is_wanted(&meta->config, store) || layout->banks)
			continue;
		err = store_plan_addition(store, &meta->layout, find_room(monitor), getpagesize(),
					  layout);
		if (err && !store_is_optional(store))
			return log_error(err,
					 "the monitor's --memory of %s is all in use, which leaves no room for %s; run 'perfpin stop %s' and start it again",
					 format_size(meta->config.memory).text,
					 store_types[store].event, meta->name);
		added += layout->memory_bytes;
	}
	return check_memory(added);
}

static int load_store(struct monitor *monitor, struct store *store,
		      const struct sampler_settings *of_sampler)
{
	struct sampler_settings settings = *of_sampler;

	if (!store->layout.banks || !store_loaders[store->id] ||
	    !store_is_wanted(&monitor->meta.config, store->id))
		return STORE_UNSUPPORTED;
	store_settings(&store->layout, &settings);
	return store_loaders[store->id]->load(monitor, store, &settings);
}

/* Takes the result of a step of loading. Returns 0 if the monitor can do without the store. */
static int drop_if_failed(struct store *store, int result)
{
	const bool is_new = store->is_new || store->fds[PERFPIN_MAP_HEALTH] < 0;

	/* Nobody asked for it, and it has no records that would be lost. */
	if (result < 0 && is_new && store_is_optional(store->id)) {
		log_warning("going on without %s", store_types[store->id].name);
		result = STORE_UNSUPPORTED;
	}
	if (result != STORE_UNSUPPORTED)
		return result;
	store_release(store);
	return 0;
}

int stores_load_begin(struct monitor *monitor, const struct sampler_settings *settings)
{
	for_each_extra_store(id) {
		struct store *store = &monitor->stores[id];
		const int err = drop_if_failed(store, load_store(monitor, store, settings));

		if (err)
			return err;
	}
	return 0;
}

int stores_load_end(struct monitor *monitor)
{
	struct perfpin_meta *meta = &monitor->meta;
	__u64 loaded = 0, bytes = 0;

	for_each_extra_store(id) {
		struct store *store = &monitor->stores[id];
		const int err = store->object ? drop_if_failed(store, store_load_end(store)) : 0;

		if (err)
			return err;
		if (!store->object)
			continue;
		loaded |= 1U << id;
		bytes += store->layout.memory_bytes;
	}
	meta->layout.memory_bytes += bytes - meta->later[PERFPIN_META_STORES_MEMORY];
	meta->later[PERFPIN_META_STORES_MEMORY] = bytes;
	meta->later[PERFPIN_META_STORES] = loaded;
	return 0;
}

static int attach_store(struct monitor *monitor, struct store *store)
{
	const struct store_loader *loader = store_loaders[store->id];
	const int err = store_attach_programs(monitor, store);

	if (err)
		return err;
	return loader->attach ? loader->attach(monitor, store) : 0;
}

static int publish_store(const struct monitor *monitor, struct store *store)
{
	int err = store_begin(monitor, store);

	if (!err && monitor->directory[0])
		err = store_pin(monitor, store);
	if (err)
		return log_errno(err, "cannot share the maps for %s", store_types[store->id].name);
	store->is_new = false;
	return 0;
}

int stores_attach(struct monitor *monitor)
{
	int err = 0;

	for_each_extra_store(id)
		if (!err && monitor->stores[id].object)
			err = attach_store(monitor, &monitor->stores[id]);
	/* This comes last, so that a store is said to begin just before the commit. */
	for_each_extra_store(id)
		if (!err && monitor->stores[id].is_new)
			err = publish_store(monitor, &monitor->stores[id]);
	return err;
}
