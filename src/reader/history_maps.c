// SPDX-License-Identifier: MIT
/* Finding the maps of the cgroups' history. An upgrade can add them, so they are opened on use. */
#include "reader/private.h"

#define MAX_ROW_SIZE 4096

const char *const history_map_names[HISTORY_MAPS] = {
	[HISTORY_MAP_STATS] = "cgroup_stats",
	[HISTORY_MAP_INFO] = "history_info",
	[HISTORY_MAP_ROWS] = "history",
};

int history_open_pins(const char *directory, int fds[static HISTORY_FDS])
{
	for (int i = 0; i < HISTORY_FDS; i++) {
		int fd = pin_open(directory, i < HISTORY_MAPS ? history_map_names[i] :
								shared_map_names[PERFPIN_MAP_META]);

		if (fd < 0) {
			while (i)
				close(fds[--i]);
			return fd;
		}
		fds[i] = fd;
	}
	return 0;
}

static int ask_agent(const struct perfpin_reader *reader, int fds[static HISTORY_FDS])
{
	struct handoff message = { .operation = HANDOFF_HISTORY };
	AUTO(agent_close) struct agent agent = NO_AGENT;
	int err = agent_connect(reader->socket, &agent);

	if (err)
		return err;
	memcpy(message.name, reader->meta.name, sizeof(message.name));
	return agent_ask(&agent, &message, fds, HISTORY_FDS);
}

static bool rows_fit(const struct perfpin_reader *reader, struct array_shape shape)
{
	return shape.entries && shape.value_size % sizeof(__u64) == 0 &&
	       shape.value_size >= PERFPIN_HISTORY_ROW_SIZE(reader->layout.counters) &&
	       shape.value_size <= MAX_ROW_SIZE;
}

static struct array_shape shape_of_rows(const struct mapped_array *info_map)
{
	const struct perfpin_history_info *info = info_map->base;

	return (struct array_shape){ .value_size = info->row_size, .entries = info->rows };
}

static int map_history(struct perfpin_reader *reader, const int fds[static HISTORY_FDS])
{
	const struct array_shape info = { .value_size = sizeof(struct perfpin_history_info),
					  .entries = 1 };
	const struct array_shape stats = { .value_size = sizeof(struct perfpin_cgroup_stats),
					   .entries = reader->layout.cgroups + 1ULL };
	AUTO(array_unmap) struct mapped_array meta = {};
	struct mapped_array *maps = reader->history;
	struct array_shape rows;
	int err;

	err = array_map_as(fds[HISTORY_MAPS], shared_map_shape(&reader->layout, PERFPIN_MAP_META),
			   &meta);
	if (err)
		return err;
	/* Another monitor may have taken the name since this one was opened. */
	if (((const struct perfpin_meta *)meta.base)->started_ns != reader->meta.started_ns)
		return -ENOENT;
	err = array_map_as(fds[HISTORY_MAP_STATS], stats, &maps[HISTORY_MAP_STATS]);
	if (err)
		return err;
	err = array_map_as(fds[HISTORY_MAP_INFO], info, &maps[HISTORY_MAP_INFO]);
	if (err)
		return err;
	rows = shape_of_rows(&maps[HISTORY_MAP_INFO]);
	if (!rows_fit(reader, rows))
		return -EBADMSG;
	return array_map_as(fds[HISTORY_MAP_ROWS], rows, &maps[HISTORY_MAP_ROWS]);
}

static int open_from_monitor(struct perfpin_reader *reader)
{
	int fds[HISTORY_FDS], err = -ENOENT;

	if (reader->socket)
		err = ask_agent(reader, fds);
	else if (reader->directory)
		err = history_open_pins(reader->directory, fds);
	/* The pins may be missing or not yet shared, or the agent older or gone. The rest works. */
	if (err)
		return err == -ENOMEM || err == -EMFILE ? err : -ENOENT;
	err = map_history(reader, fds);
	for_each_row(fd, fds)
		close(*fd);
	return err;
}

static int open_from_snapshot(struct perfpin_reader *reader)
{
	struct mapped_array *sections = &reader->snapshot->sections[SECTION_CGROUP_STATS];
	struct mapped_array *rows = &sections[HISTORY_MAP_ROWS];
	struct array_shape shape;

	if (!sections[HISTORY_MAP_INFO].base)
		return -ENOENT;
	shape = shape_of_rows(&sections[HISTORY_MAP_INFO]);
	if (!rows_fit(reader, shape) || rows->size != shape.value_size * shape.entries ||
	    sections[HISTORY_MAP_STATS].entries != reader->maps[PERFPIN_MAP_CGROUPS].entries)
		return -EBADMSG;
	rows->value_size = shape.value_size;
	rows->entries = shape.entries;
	for (int map = 0; map < HISTORY_MAPS; map++)
		reader->history[map] = TAKE(sections[map], (struct mapped_array){});
	return 0;
}

static int open_history(struct perfpin_reader *reader)
{
	int err;

	if (reader->history[HISTORY_MAP_ROWS].base)
		return 0;
	if (!reader->layout.cgroups)
		return -ENOENT;
	err = reader->snapshot ? open_from_snapshot(reader) : open_from_monitor(reader);
	for (int map = 0; err && map < HISTORY_MAPS; map++)
		array_unmap(&reader->history[map]);
	return err;
}

int history_read_info(struct perfpin_reader *reader, struct perfpin_history_info *ret)
{
	const __u32 generation = perfpin_reader_meta(reader)->generation ?: reader->last_generation;
	struct perfpin_history_info info;
	int err = open_history(reader);

	if (err)
		return err == -ENOENT ? 0 : err;
	copy_words(&info, reader->history[HISTORY_MAP_INFO].base, sizeof(info));
	/* Paired with history_row(): the rows up to the head were opened before what is read next. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	/* The first release's programs keep no history. Quick upgrades can leave a later number. */
	if (!reader->snapshot && info.generations[generation % 2] < generation)
		return 0;
	info.rows = reader->history[HISTORY_MAP_ROWS].entries;
	*ret = info;
	return 0;
}
