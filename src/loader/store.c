// SPDX-License-Identifier: MIT
/* Loads one store's BPF object on the monitor's maps, and attaches its programs. */
#include <fcntl.h>

#include <bpf/bpf.h>

#include "base/host.h"
#include "config/layout.h"
#include "features/checks.h"
#include "features/kprobe.h"
#include "features/probes.h"
#include "loader/monitor.h"

void store_init(struct store *store, enum perfpin_store id)
{
	*store = (struct store){ .id = id };
	for_each_row(fd, store->fds)
		*fd = -1;
}

void store_release(struct store *store)
{
	parallel_load_end(&store->load);
	bpf_object__close(store->object);
	for_each_row(fd, store->fds)
		close_fd(fd);
	store_init(store, store->id);
}

const char *store_map_name(const struct store *store, int map)
{
	const struct store_loader *loader = store_loaders[store->id];

	if (map == STORE_MAP_PRIVATE)
		return loader ? loader->private_map : NULL;
	if (map == STORE_MAP_WRITERS)
		return "writers";
	if (map == STORE_MAP_CACHE)
		return "cache";
	return map == PERFPIN_MAP_META ? NULL : shared_map_names[map];
}

void store_settings(const struct perfpin_layout *layout, struct sampler_settings *settings)
{
	settings->layout = *layout;
	settings->known_processes = layout_entries(layout).processes / layout->banks;
	settings->any_exclude = 0;
	settings->any_clock = 0;
	settings->scaled = 0;
	settings->tracer_nests = false;
	settings->masks_interrupts = false;
	memset(settings->events, 0, sizeof(settings->events));
}

/* The maps that an object has to itself. Returns false for any other. */
static bool find_own_entries(const struct perfpin_layout *layout, const char *name, __u64 *ret)
{
	const struct map_entries entries = layout_entries(layout);
	const struct {
		const char *name;
		__u64 entries;
	} maps[] = {
		{ "health", layout->banks },
		{ "profile", shared_map_shape(layout, PERFPIN_MAP_PROFILE).entries },
		{ "samples", shared_map_shape(layout, PERFPIN_MAP_SAMPLES).entries },
		{ "writers", layout->banks },
		{ "cache", entries.cache },
		{ "scratch", entries.scratch },
		{ "processes", entries.processes },
		{ "rule_caches", entries.rule_caches },
	};

	for_each_row(row, maps) {
		if (streq(row->name, name)) {
			*ret = row->entries;
			return true;
		}
	}
	return false;
}

int object_prepare_maps(const struct monitor *monitor, const struct perfpin_layout *layout,
			struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
	{
		const int shared = monitor_pinned_map(monitor, bpf_map__name(map));
		__u64 entries;
		int err = 0;

		if (find_own_entries(layout, bpf_map__name(map), &entries))
			err = entries ? bpf_map__set_max_entries(map, entries) :
					bpf_map__set_autocreate(map, false);
		else if (shared >= 0)
			err = bpf_map__reuse_fd(map, shared);
		if (err)
			return err;
	}
	return 0;
}

static struct bpf_map *find_map(const struct store *store, const struct bpf_object *object, int map)
{
	const char *name = store_map_name(store, map);

	return name ? bpf_object__find_map_by_name(object, name) : NULL;
}

int store_begin(const struct monitor *monitor, const struct store *store)
{
	struct perfpin_health first = {};
	int err;

	if (monitor->meta.started_ns)
		first.reserved1[PERFPIN_HEALTH_STORE_STARTED] = host_now_ns();
	err = health_init(monitor, store->fds[PERFPIN_MAP_HEALTH], store->layout.banks, &first);
	for_each_store_map(map)
		if (!err)
			err = bpf_map_freeze(store->fds[map]);
	return err;
}

int store_prepare_object(const struct monitor *monitor, const struct store *store,
			 struct bpf_object *object)
{
	struct bpf_program *program;
	int err = object_prepare_maps(monitor, &store->layout, object);

	for (int i = 0; i < STORE_PINS && !err; i++)
		if (store->fds[i] >= 0 && find_map(store, object, i))
			err = bpf_map__reuse_fd(find_map(store, object, i), store->fds[i]);
	bpf_object__for_each_program(program, object) if (probes_want_statistics())
		bpf_program__set_log_level(program, LOG_STATISTICS);
	return err;
}

static int explain_load_failure(int err, const struct store *store)
{
	return explain_failure(err, "cannot load the BPF programs for %s",
			       store_types[store->id].name);
}

int store_load_begin(const struct monitor *monitor, struct store *store, struct bpf_object *object)
{
	int err;

	parallel_load_end(&store->load);
	bpf_object__close(store->object);
	store->object = object;
	err = store_prepare_object(monitor, store, object);
	if (err)
		return explain_load_failure(err, store);
	parallel_load_begin(&store->load, monitor, object);
	return 0;
}

static int keep_new_maps(struct store *store)
{
	for (int i = 0; i < STORE_PINS; i++) {
		if (!store_map_name(store, i) || store->fds[i] >= 0)
			continue;
		store->fds[i] =
			fcntl(bpf_map__fd(find_map(store, store->object, i)), F_DUPFD_CLOEXEC, 3);
		if (store->fds[i] < 0)
			return negative_errno();
	}
	return 0;
}

int store_load_end(struct store *store)
{
	int err = parallel_load_end(&store->load);

	if (!err && store->fds[PERFPIN_MAP_HEALTH] < 0) {
		store->is_new = true;
		err = keep_new_maps(store);
	}
	return err ? explain_load_failure(err, store) : 0;
}

static int keep_link(struct monitor *monitor, const struct store *store,
		     const struct bpf_program *program, int link)
{
	return monitor_keep_link(monitor, link, "%s-%s", store_types[store->id].name,
				 bpf_program__name(program));
}

int store_attach_kprobe(struct monitor *monitor, const struct store *store,
			const struct bpf_program *program, const char *function)
{
	AUTO(close_fd) int event = kprobe_open(function);
	int link = event < 0 ?
			   event :
			   bpf_link_create(bpf_program__fd(program), event, BPF_PERF_EVENT, NULL);

	if (link < 0)
		return explain_failure(link, "cannot attach a kprobe to %s", function);
	return keep_link(monitor, store, program, link);
}

int store_attach_programs(struct monitor *monitor, const struct store *store)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, store->object)
	{
		struct bpf_link *link;
		int err, fd;

		if (!bpf_program__autoload(program) || !bpf_program__autoattach(program))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return explain_failure(negative_errno(), "cannot attach to %s",
					       bpf_program__section_name(program));
		/* A disconnected link leaves its descriptor open. */
		fd = bpf_link__fd(link);
		bpf_link__disconnect(link);
		bpf_link__destroy(link);
		err = keep_link(monitor, store, program, fd);
		if (err)
			return err;
	}
	return 0;
}
