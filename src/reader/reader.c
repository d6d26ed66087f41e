// SPDX-License-Identifier: MIT
/* Opening a monitor or a snapshot, and reading its meta. */
#include "reader/private.h"

#include <sys/mman.h>

#include "base/files.h"
#include "base/host.h"
#include "reader/view.h"

#define META_ATTEMPTS 1000
#define OPEN_ATTEMPTS 8

static bool copy_meta(const struct perfpin_meta *shared, struct perfpin_meta *copy)
{
	/*
	 * Both loads are paired with the xchgs in perfpin_commit(). If they give the same even
	 * value, meta did not change during the copy.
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
	if (reader->store && !reader->snapshot)
		store_derive_meta(reader, &meta);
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
	/* If this fails, the caller gets the last good copy. */
	refresh_meta(reader);
	return &reader->meta;
}

int reader_take_layout(struct perfpin_reader *reader)
{
	int err = refresh_meta(reader);

	if (err)
		return err;
	if (!meta_is_sane(&reader->meta))
		return -EBADMSG;
	reader->layout = reader->meta.layout;
	reader->window_ns = reader->meta.config.window_ns;
	return 0;
}

/* Checks that many maps against the layout, and notes the banks' CPUs. */
int reader_check_shapes(struct perfpin_reader *reader, size_t maps)
{
	for (size_t i = 0; i < maps; i++) {
		struct array_shape shape = shared_map_shape(&reader->layout, i);

		if (i == PERFPIN_MAP_SAMPLES)
			shape.entries *= sample_rings_per_bank(reader->store);
		if (!shape.entries || reader->maps[i].value_size != shape.value_size ||
		    reader->maps[i].entries != shape.entries)
			return -EBADMSG;
	}
	for (__u32 bank = 0; bank < reader->layout.banks; bank++)
		reader->cpus[bank] = shared_health(reader, bank)->cpu % PERFPIN_MAX_CPUS;
	return 0;
}

static int check_maps(struct perfpin_reader *reader)
{
	const struct mapped_array *meta = &reader->maps[PERFPIN_MAP_META];
	int err = meta_check_version(meta);

	if (err)
		return err;
	if (meta->size != sizeof(struct perfpin_meta))
		return -EBADMSG;
	err = reader_take_layout(reader);
	if (err)
		return err;
	return reader_check_shapes(reader, SHARED_MAPS);
}

struct perfpin_reader *reader_new(void)
{
	struct perfpin_reader *reader = calloc(1, sizeof(*reader));

	if (reader)
		reader->agent = NO_AGENT;
	return reader;
}

static void unmap_all(struct mapped_array (*maps)[SHARED_MAPS])
{
	for_each_row(map, *maps)
		array_unmap(map);
}

int reader_adopt(struct mapped_array maps[SHARED_MAPS], struct perfpin_reader **ret)
{
	AUTO(close_reader) struct perfpin_reader *reader = reader_new();
	int err;

	for (int i = 0; i < SHARED_MAPS; i++) {
		if (reader)
			reader->maps[i] = TAKE(maps[i], (struct mapped_array){});
		array_unmap(&maps[i]);
	}
	err = reader ? check_maps(reader) : -ENOMEM;
	if (!err)
		*ret = TAKE_PTR(reader);
	return err;
}

static int map_pin(const char *directory, enum perfpin_map which, struct mapped_array *ret)
{
	AUTO(close_fd) int fd = pin_open(directory, shared_map_names[which]);

	return fd < 0 ? fd : array_map(fd, PROT_READ, ret);
}

/* Returns -EAGAIN if the monitor was replaced meanwhile, since the maps may then be of two. */
static int map_pins(const char *directory, struct mapped_array maps[SHARED_MAPS])
{
	AUTO(array_unmap) struct mapped_array again = {};
	int err = map_pin(directory, PERFPIN_MAP_META, &maps[PERFPIN_MAP_META]);

	if (err)
		return err;
	/* Check the version first, since another version need not have the other maps. */
	err = meta_check_version(&maps[PERFPIN_MAP_META]);
	for (int i = PERFPIN_MAP_META + 1; !err && i < SHARED_MAPS; i++)
		err = map_pin(directory, i, &maps[i]);
	if (err)
		return err;
	err = map_pin(directory, PERFPIN_MAP_META, &again);
	if (err)
		return err;
	return again.id == maps[PERFPIN_MAP_META].id ? 0 : -EAGAIN;
}

static int open_pins(const char *root, const char *name, struct perfpin_reader **ret)
{
	char directory[PATH_MAX];
	int err = format_path(directory, "%s/%s", pins_root(root), name);

	if (err)
		return err;
	for (int i = 0; i < OPEN_ATTEMPTS; i++) {
		AUTO(unmap_all) struct mapped_array maps[SHARED_MAPS] = {};

		err = map_pins(directory, maps);
		if (!err)
			err = reader_adopt(maps, ret);
		if (err != -EAGAIN)
			break;
	}
	if (err)
		return err;
	return reader_set_directory(*ret, directory);
}

/* The sizes come from meta, because asking the kernel needs bpf(), which may be forbidden. */
static int open_fds(const int *fds, size_t count, struct perfpin_reader **ret)
{
	AUTO(unmap_all) struct mapped_array maps[SHARED_MAPS] = {};
	const struct array_shape version = { .value_size = offsetof(struct perfpin_meta, sequence),
					     .entries = 1 };
	int err = array_map_as(fds[PERFPIN_MAP_META], version, &maps[PERFPIN_MAP_META]);
	struct perfpin_layout layout = {};

	if (err)
		return err;
	err = meta_check_version(&maps[PERFPIN_MAP_META]);
	array_unmap(&maps[PERFPIN_MAP_META]);
	for (int i = 0; i < SHARED_MAPS && !err; i++) {
		err = array_map_as(fds[i], shared_map_shape(&layout, i), &maps[i]);
		if (!err && i == PERFPIN_MAP_META)
			layout = ((const struct perfpin_meta *)maps[i].base)->layout;
	}
	if (err)
		return err;
	err = reader_adopt(maps, ret);
	if (err)
		return err;
	return reader_open_given_stores(*ret, fds, count);
}

static int open_through_agent(const char *socket, const char *name, struct perfpin_reader **ret)
{
	struct handoff message = { .operation = HANDOFF_MAPS };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	int fds[SHARED_MAPS], err;

	snprintf(message.name, sizeof(message.name), "%s", name);
	err = agent_connect(socket, &agent);
	if (err)
		return err;
	err = agent_ask(&agent, &message, fds, SHARED_MAPS);
	if (err == -EACCES)
		return view_open_in_place_of_maps(&agent, name, ret);
	if (err)
		return err;
	err = open_fds(fds, SHARED_MAPS, ret);
	for_each_row(fd, fds)
		close(*fd);
	if (err)
		return err;
	(*ret)->agent = TAKE(agent, NO_AGENT);
	(*ret)->socket = strdup(socket);
	return (*ret)->socket ? 0 : -ENOMEM;
}

int reader_adopt_snapshot(struct snapshot *snapshot, struct perfpin_reader **ret)
{
	static const enum section as_maps[SHARED_MAPS] = {
		[PERFPIN_MAP_META] = SECTION_META,
		[PERFPIN_MAP_CGROUPS] = SECTION_CGROUPS,
		[PERFPIN_MAP_CENSUS] = SECTION_CENSUS,
	};
	AUTO(close_reader) struct perfpin_reader *reader = reader_new();
	int err;

	if (!reader) {
		snapshot_free(snapshot);
		return -ENOMEM;
	}
	reader->snapshot = snapshot;
	for (int i = 0; i < SHARED_MAPS; i++)
		reader->maps[i] = TAKE(snapshot->sections[as_maps[i]], (struct mapped_array){});
	err = reader_take_layout(reader);
	if (!err)
		*ret = TAKE_PTR(reader);
	return err;
}

static int open_snapshot(const char *path, struct perfpin_reader **ret)
{
	struct snapshot *snapshot;
	int err = snapshot_load(path, &snapshot);

	return err ? err : reader_adopt_snapshot(snapshot, ret);
}

int perfpin_reader_open(const struct perfpin_reader_opts *given, struct perfpin_reader **ret)
{
	AUTO(close_reader) struct perfpin_reader *reader = NULL;
	struct perfpin_reader_opts opts = {};
	int err = given && ret ? copy_options(&opts, sizeof(opts), given) : -EINVAL;
	const char *name = opts.name ?: PERFPIN_DEFAULT_NAME;

	if (err)
		return err;
	if (opts.flags & ~(__u64)(PERFPIN_READ_DEEP_STACKS | PERFPIN_READ_RUNTIME_FRAMES) ||
	    opts.store >= STORES)
		return -EINVAL;
	if (opts.snapshot)
		err = open_snapshot(opts.snapshot, &reader);
	else if (opts.fds)
		err = opts.fd_count < SHARED_MAPS ? -EINVAL :
						    open_fds(opts.fds, opts.fd_count, &reader);
	else if (!monitor_name_is_valid(name))
		err = -EINVAL;
	else
		err = opts.socket ? open_through_agent(opts.socket, name, &reader) :
				    open_pins(opts.root, name, &reader);
	if (err)
		return err;
	reader->gives_deep_stacks = opts.flags & PERFPIN_READ_DEEP_STACKS;
	reader->gives_runtime_frames = opts.flags & PERFPIN_READ_RUNTIME_FRAMES;
	if (opts.cache && !(reader->cache = strdup(opts.cache)))
		return -ENOMEM;
	err = reader_open_store(reader, opts.store, ret);
	if (err)
		return err;
	/* The caller owns the reader that it gets. A store's reader can do without the monitor's. */
	if (opts.store)
		reader->stores[opts.store] = NULL;
	else
		reader = NULL;
	return 0;
}

int perfpin_next_monitor(const struct perfpin_reader_opts *given, char name[PERFPIN_NAME_SIZE])
{
	struct handoff message = { .operation = HANDOFF_NEXT_NAME };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	struct perfpin_reader_opts opts = {};
	int err = given && name ? copy_options(&opts, sizeof(opts), given) : -EINVAL;

	if (err)
		return err;
	if (!opts.socket)
		return pins_next_name(opts.root, name);
	snprintf(message.name, sizeof(message.name), "%s", name);
	err = agent_connect(opts.socket, &agent);
	if (err)
		return err;
	err = agent_ask(&agent, &message, NULL, 0);
	if (err)
		return err;
	/* Names must come in order, or a caller's loop might never end. */
	if (strcmp(message.name, name) <= 0)
		return -EBADMSG;
	memcpy(name, message.name, sizeof(message.name));
	return 0;
}

const struct perfpin_snapshot *perfpin_reader_snapshot(struct perfpin_reader *reader)
{
	return reader->snapshot ? &reader->snapshot->of : NULL;
}

void perfpin_reader_close(struct perfpin_reader *reader)
{
	if (!reader)
		return;
	for_each_row(store, reader->stores)
		perfpin_reader_close(TAKE_PTR(*store));
	unmap_all(&reader->maps);
	for_each_row(map, reader->history)
		array_unmap(map);
	if (reader->snapshot)
		snapshot_free(reader->snapshot);
	agent_close(&reader->agent);
	perfpin_reader_forget_files(reader);
	free(reader->threads.ring);
	free(reader->directory);
	free(reader->socket);
	free(reader->cache);
	free(reader);
}

const struct snapshot *reader_snapshot(const struct perfpin_reader *reader)
{
	return reader->snapshot;
}

const struct perfpin_layout *reader_layout(const struct perfpin_reader *reader)
{
	return &reader->layout;
}

__u64 reader_window_ns(const struct perfpin_reader *reader)
{
	return reader->window_ns;
}

__u32 reader_last_generation(const struct perfpin_reader *reader)
{
	return reader->last_generation;
}

size_t reader_file_count(const struct perfpin_reader *reader)
{
	size_t count = reader->files.count + reader->functions.count;

	for_each_extra_store(store)
		count += reader->stores[store] ? reader_file_count(reader->stores[store]) : 0;
	return count;
}
