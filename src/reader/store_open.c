// SPDX-License-Identifier: MIT
/* Opening the stores of a monitor or snapshot. Each gets a reader of its own. */
#include <sys/mman.h>

#include "reader/private.h"

void store_derive_meta(const struct perfpin_reader *reader, struct perfpin_meta *meta)
{
	const struct store_type *type = &store_types[reader->store];
	const __u32 banks = reader->maps[PERFPIN_MAP_HEALTH].entries;
	struct perfpin_config *config = &meta->config;

	meta->started_ns = MAX(meta->started_ns, reader->store_started_ns);
	meta->layout.banks = banks;
	meta->layout.profile_blocks = reader->maps[PERFPIN_MAP_PROFILE].entries / banks;
	meta->layout.sample_slots = reader->maps[PERFPIN_MAP_SAMPLES].entries / banks /
				    sample_rings_per_bank(reader->store);
	meta->layout.events = 1;
	meta->layout.counters = 0;
	meta->layout.cgroups = 0;
	memset(meta->excluded_by_pmu, 0, sizeof(meta->excluded_by_pmu));
	memset(config->events, 0, sizeof(config->events));
	memset(config->counters, 0, sizeof(config->counters));
	config->rate = (struct perfpin_rate){};
	config->exclude = 0;
	config->events->kind = type->kind;
	snprintf(config->events->name, sizeof(config->events->name), "%s", type->event);
}

static int map_store(const int fds[static STORE_MAPS], struct perfpin_reader *reader)
{
	for (int map = 0; map < STORE_MAPS; map++) {
		struct array_shape shape = shared_map_shape(&(struct perfpin_layout){}, map);
		struct mapped_array *array = &reader->maps[map];
		int err = array_count_entries(fds[map], &shape.entries);

		/* Without /proc, only bpf() can tell a map's size. */
		if (err == -ENOSYS)
			err = array_map(fds[map], PROT_READ, array);
		else if (!err)
			err = array_map_as(fds[map], shape, array);
		if (err)
			return err;
		if (array->value_size != shape.value_size)
			return -EBADMSG;
	}
	return meta_check_version(&reader->maps[PERFPIN_MAP_META]);
}

static int open_from_fds(struct perfpin_reader *monitor, enum perfpin_store store,
			 const int fds[static STORE_MAPS])
{
	AUTO(close_reader) struct perfpin_reader *reader = reader_new();
	const struct perfpin_meta *meta;
	int err = reader ? map_store(fds, reader) : -ENOMEM;

	if (err)
		return err;
	/* Another monitor may have taken the name since this one was opened. */
	meta = reader->maps[PERFPIN_MAP_META].base;
	if (meta->started_ns != monitor->meta.started_ns)
		return -ENOMSG;
	if (!meta_has_store(meta, store))
		return -ENOMSG;
	reader->store = store;
	reader->store_started_ns =
		shared_health(reader, 0)->reserved1[PERFPIN_HEALTH_STORE_STARTED];
	reader->last_generation = monitor->last_generation;
	err = reader_take_layout(reader);
	if (err)
		return err;
	err = reader_check_shapes(reader, STORE_MAPS);
	if (!err)
		monitor->stores[store] = TAKE_PTR(reader);
	return err;
}

int reader_open_given_stores(struct perfpin_reader *reader, const int *fds, size_t count)
{
	for_each_extra_store(store) {
		int own[STORE_MAPS] = { [PERFPIN_MAP_META] = fds[PERFPIN_MAP_META] }, err;

		if (count <= PERFPIN_STORE_MAP(store, PERFPIN_MAP_SAMPLES))
			break;
		for_each_store_map(map)
			own[map] = fds[PERFPIN_STORE_MAP(store, map)];
		err = own[PERFPIN_MAP_HEALTH] < 0 ? 0 : open_from_fds(reader, store, own);
		if (err)
			return err;
	}
	return 0;
}

static int ask_agent(struct perfpin_reader *monitor, enum perfpin_store store,
		     int fds[static STORE_MAPS])
{
	struct handoff message = { .operation = HANDOFF_STORE, .store = store };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	int err = agent_connect(monitor->socket, &agent);

	if (err)
		return err;
	memcpy(message.name, monitor->meta.name, sizeof(message.name));
	return agent_ask(&agent, &message, fds, STORE_MAPS);
}

static int open_from_monitor(struct perfpin_reader *monitor, enum perfpin_store store)
{
	int fds[STORE_MAPS], err = -ENOENT;

	if (!meta_has_store(perfpin_reader_meta(monitor), store))
		return -ENOMSG;
	if (monitor->socket)
		err = ask_agent(monitor, store, fds);
	else if (monitor->directory)
		err = store_open_pins(monitor->directory, store, fds);
	/* An agent that is older than the stores does not know the request. */
	if (err)
		return err == -ENOENT || err == -EOPNOTSUPP ? -ENOMSG : err;
	err = open_from_fds(monitor, store, fds);
	for_each_row(fd, fds)
		close(*fd);
	return err;
}

static int open_from_snapshot(struct perfpin_reader *outer, enum perfpin_store store)
{
	struct snapshot *snapshot;
	int err = snapshot_load_store(outer->snapshot, store, &snapshot);

	if (err)
		return err;
	err = reader_adopt_snapshot(snapshot, &outer->stores[store]);
	if (!err)
		outer->stores[store]->store = store;
	return err;
}

static int copy_string(char **to, const char *from)
{
	if (from && !*to)
		*to = strdup(from);
	return from && !*to ? -ENOMEM : 0;
}

int reader_open_store(struct perfpin_reader *reader, enum perfpin_store store,
		      struct perfpin_reader **ret)
{
	struct perfpin_reader *opened;
	int err = 0;

	if (store == reader->store) {
		*ret = reader;
		return 0;
	}
	if (reader->store)
		return -ENOMSG;
	if (!reader->stores[store])
		err = reader->snapshot ? open_from_snapshot(reader, store) :
					 open_from_monitor(reader, store);
	if (err)
		return err;
	opened = reader->stores[store];
	opened->gives_deep_stacks = reader->gives_deep_stacks;
	opened->gives_runtime_frames = reader->gives_runtime_frames;
	if (copy_string(&opened->cache, reader->cache) ||
	    copy_string(&opened->socket, reader->socket) ||
	    copy_string(&opened->directory, reader->directory))
		return -ENOMEM;
	*ret = opened;
	return 0;
}

struct perfpin_reader *reader_store(struct perfpin_reader *reader, enum perfpin_store store)
{
	struct perfpin_reader *opened;

	return reader_open_store(reader, store, &opened) ? NULL : opened;
}

struct perfpin_reader *reader_of_entries(struct perfpin_reader *reader)
{
	return reader->visited_store ?: reader;
}

enum perfpin_store reader_store_type(const struct perfpin_reader *reader)
{
	return reader->store;
}

int reader_set_directory(struct perfpin_reader *reader, const char *directory)
{
	return copy_string(&reader->directory, directory);
}
