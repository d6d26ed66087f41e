// SPDX-License-Identifier: MIT
/* Opening a monitor, and its description. */
#include "reader/reader.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include "base/files.h"
#include "base/host.h"

#define META_ATTEMPTS 1000
#define OPEN_ATTEMPTS 8

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static bool copy_meta(const struct perfpin_meta *shared, struct perfpin_meta *copy)
{
	/*
	 * Both paired with the xchgs in perfpin_commit(): equal and even means no change between.
	 */
	__u32 sequence = __atomic_load_n(&shared->sequence, __ATOMIC_ACQUIRE);

	copy_words(copy, shared, sizeof(*copy));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return sequence % 2 == 0 &&
	       sequence == __atomic_load_n(&shared->sequence, __ATOMIC_RELAXED);
}

static void terminate_names(struct perfpin_event *event)
{
	TERMINATE(event->name);
	TERMINATE(event->pmu);
}

static int refresh_meta(struct perfpin_reader *reader)
{
	struct perfpin_meta meta;

	for (int i = 0; !copy_meta(reader->maps[PERFPIN_MAP_META].base, &meta); i++) {
		if (i == META_ATTEMPTS)
			return -EBADMSG;
		sleep_ns(NSEC_PER_MSEC);
	}
	TERMINATE(meta.boot_id);
	TERMINATE(meta.name);
	TERMINATE(meta.cache);
	TERMINATE(meta.config.cgroups);
	TERMINATE(meta.config.filter);
	for_each_row(event, meta.config.events)
		terminate_names(event);
	for_each_row(counter, meta.config.counters)
		terminate_names(counter);
	if (reader->window_ns) {
		meta.layout = reader->layout;
		meta.config.window_ns = reader->window_ns;
	}
	reader->meta = meta;
	reader->last_generation = meta.generation ?: reader->last_generation;
	return 0;
}

const struct perfpin_meta *perfpin_reader_meta(struct perfpin_reader *reader)
{
	/* On failure the last good copy stands. */
	refresh_meta(reader);
	return &reader->meta;
}

static bool array_is(const struct mapped_array *map, size_t value_size, __u64 entries)
{
	return map->value_size == value_size && map->entries == entries && entries;
}

static int check_layout(struct perfpin_reader *reader)
{
	const struct perfpin_layout *layout = &reader->meta.layout;
	const struct mapped_array *maps = reader->maps;
	int err = meta_check_version(&maps[PERFPIN_MAP_META]);

	if (err)
		return err;
	if (!array_is(&maps[PERFPIN_MAP_META], sizeof(struct perfpin_meta), 1))
		return -EBADMSG;
	err = refresh_meta(reader);
	if (err)
		return err;
	if (!array_is(&maps[PERFPIN_MAP_HEALTH], sizeof(struct perfpin_health), layout->banks) ||
	    !array_is(&maps[PERFPIN_MAP_PROFILE], sizeof(struct perfpin_block),
		      (__u64)layout->banks * layout->profile_blocks) ||
	    !array_is(&maps[PERFPIN_MAP_SAMPLES], sizeof(struct perfpin_sample),
		      (__u64)layout->banks * layout->sample_slots) ||
	    !array_is(&maps[PERFPIN_MAP_DELTAS], sizeof(__u64), delta_entries(layout)) ||
	    !array_is(&maps[PERFPIN_MAP_CGROUPS], sizeof(struct perfpin_cgroup_slot),
		      layout->cgroups + 1ULL) ||
	    !array_is(&maps[PERFPIN_MAP_CENSUS], sizeof(struct perfpin_census), 1) ||
	    layout->cgroups > PERFPIN_MAX_CGROUPS || !layout->events ||
	    layout->events > PERFPIN_MAX_EVENTS || layout->counters > PERFPIN_MAX_COUNTERS ||
	    layout->banks > PERFPIN_MAX_CPUS || !reader->meta.config.window_ns)
		return -EBADMSG;
	reader->layout = *layout;
	reader->window_ns = reader->meta.config.window_ns;
	for (__u32 bank = 0; bank < layout->banks; bank++)
		reader->cpus[bank] = shared_health(reader, bank)->cpu % PERFPIN_MAX_CPUS;
	return 0;
}

static void unmap_all(struct mapped_array (*maps)[SHARED_MAPS])
{
	for_each_row(map, *maps)
		array_unmap(map);
}

int reader_adopt(struct mapped_array maps[SHARED_MAPS], struct perfpin_reader **ret)
{
	AUTO(close_reader) struct perfpin_reader *reader = calloc(1, sizeof(*reader));
	int err;

	for (int i = 0; i < SHARED_MAPS; i++) {
		if (reader)
			reader->maps[i] = TAKE(maps[i], (struct mapped_array){});
		array_unmap(&maps[i]);
	}
	err = reader ? check_layout(reader) : -ENOMEM;
	if (!err)
		*ret = TAKE_PTR(reader);
	return err;
}

static int map_pin(const char *directory, enum perfpin_map which, struct mapped_array *ret)
{
	AUTO(close_fd) int fd = -1;
	char path[PATH_MAX];

	if (format_path(path, "%s/%s", directory, shared_map_names[which]))
		return -ENAMETOOLONG;
	/* Read-write, or it could not be mapped at all. That the map is frozen protects it. */
	fd = bpf_obj_get(path);
	return fd < 0 ? negative_errno() : array_map(fd, PROT_READ, ret);
}

/* -EAGAIN if the monitor was replaced meanwhile, so that the maps may be of two monitors. */
static int map_pins(const char *directory, struct mapped_array maps[SHARED_MAPS])
{
	AUTO(array_unmap) struct mapped_array again = {};
	int err = map_pin(directory, PERFPIN_MAP_META, &maps[PERFPIN_MAP_META]);

	/* Another version need not have the other maps. */
	err = err ?: meta_check_version(&maps[PERFPIN_MAP_META]);
	for (int i = PERFPIN_MAP_META + 1; !err && i < SHARED_MAPS; i++)
		err = map_pin(directory, i, &maps[i]);
	err = err ?: map_pin(directory, PERFPIN_MAP_META, &again);
	if (!err && again.id != maps[PERFPIN_MAP_META].id)
		return -EAGAIN;
	return err;
}

static int open_once(const struct perfpin_reader_opts *opts, struct perfpin_reader **ret)
{
	AUTO(unmap_all) struct mapped_array maps[SHARED_MAPS] = {};
	const char *name = opts->name ? opts->name : PERFPIN_DEFAULT_NAME;
	char directory[PATH_MAX];
	int err = 0;

	if (opts->fds ? opts->fd_count < SHARED_MAPS : !monitor_name_is_valid(name))
		return -EINVAL;
	if (opts->fds) {
		for (int i = 0; i < SHARED_MAPS && !err; i++)
			err = array_map(opts->fds[i], PROT_READ, &maps[i]);
	} else {
		err = format_path(directory, "%s/%s", pins_root(opts->root), name);
		err = err ?: map_pins(directory, maps);
	}
	return err ?: reader_adopt(maps, ret);
}

int perfpin_reader_open(const struct perfpin_reader_opts *opts, struct perfpin_reader **ret)
{
	struct perfpin_reader_opts known = {};
	int err = opts && ret ? copy_options(&known, sizeof(known), opts) : -EINVAL;

	if (err)
		return err;
	for (int i = 0; i < OPEN_ATTEMPTS; i++) {
		err = open_once(&known, ret);
		if (err != -EAGAIN)
			break;
	}
	return err;
}

void perfpin_reader_close(struct perfpin_reader *reader)
{
	if (!reader)
		return;
	unmap_all(&reader->maps);
	dict_clear(&reader->files, NULL);
	free(reader);
}
