// SPDX-License-Identifier: MIT
#include "loader/history.h"

#include <fcntl.h>

#include <bpf/bpf.h>

#include "config/layout.h"
#include "loader/monitor.h"

#include "monitor.skel.h"

#define STATES HISTORY_MAPS

static const char *pin_name(int pin)
{
	return pin == STATES ? "private/history_states" : history_map_names[pin];
}

static struct bpf_map *map_of(const struct monitor_bpf *skel, int pin)
{
	struct bpf_map *const maps[HISTORY_PINS] = {
		[HISTORY_MAP_STATS] = skel->maps.cgroup_stats,
		[HISTORY_MAP_INFO] = skel->maps.history_info,
		[HISTORY_MAP_ROWS] = skel->maps.history,
		[STATES] = skel->maps.history_states,
	};

	return maps[pin];
}

static bool has_maps(const struct monitor *monitor)
{
	return monitor->history[STATES] >= 0;
}

int history_open(struct monitor *monitor)
{
	for (int pin = 0; pin < HISTORY_PINS; pin++) {
		const int fd = pin_open(monitor->directory, pin_name(pin));

		if (fd < 0) {
			for_each_row(opened, monitor->history)
				close_fd(opened);
			return fd == -ENOENT ? 0 : fd;
		}
		monitor->history[pin] = fd;
	}
	return 0;
}

/* The layout of a monitor that the first release started has no room set aside for a history. */
static bool claim_memory(struct perfpin_meta *meta)
{
	const __u64 bytes = layout_history_memory(&meta->layout, getpagesize());
	__u64 *claimed = &meta->later[PERFPIN_META_HISTORY_MEMORY];

	if (*claimed || !bytes)
		return *claimed;
	if (meta->started_ns && meta->config.memory)
		return false;
	if (meta->started_ns)
		meta->layout.memory_bytes += bytes;
	*claimed = bytes;
	return true;
}

static int size_maps(const struct perfpin_layout *layout, const struct monitor_bpf *skel)
{
	const struct map_entries entries = layout_entries(layout);
	const struct array_shape shapes[HISTORY_PINS] = {
		[HISTORY_MAP_STATS] = { .value_size = sizeof(struct perfpin_cgroup_stats),
					.entries = entries.slots },
		[HISTORY_MAP_INFO] = { .value_size = sizeof(struct perfpin_history_info),
				       .entries = 1 },
		[HISTORY_MAP_ROWS] = { .value_size = PERFPIN_HISTORY_ROW_SIZE(layout->counters),
				       .entries = entries.history },
		[STATES] = { .value_size = HISTORY_STATE_SIZE(layout->counters),
			     .entries = entries.slots },
	};
	int err = 0;

	for (int pin = 0; pin < HISTORY_PINS && !err; pin++) {
		err = bpf_map__set_value_size(map_of(skel, pin), shapes[pin].value_size);
		if (!err)
			err = bpf_map__set_max_entries(map_of(skel, pin), shapes[pin].entries);
	}
	return err;
}

int history_prepare(struct monitor *monitor, struct monitor_bpf *skel)
{
	const struct perfpin_layout *layout = &monitor->meta.layout;
	const __u32 run_delays = layout_entries(layout).run_delays;
	int err = 0;

	/* A mappable map takes whole pages, which would be wasted on one that nothing uses. */
	if (!claim_memory(&monitor->meta)) {
		for (int pin = 0; pin < HISTORY_MAPS && !err; pin++)
			err = bpf_map__set_map_flags(map_of(skel, pin), 0);
		return err;
	}
	if (!has_maps(monitor))
		err = size_maps(layout, skel);
	for (int pin = 0; pin < HISTORY_PINS && has_maps(monitor) && !err; pin++)
		err = bpf_map__reuse_fd(map_of(skel, pin), monitor->history[pin]);
	if (err)
		return err;
	skel->rodata->history_settings = (struct history_settings){
		.rows = bpf_map__max_entries(skel->maps.history),
		.run_delays = run_delays,
	};
	return bpf_map__set_max_entries(skel->maps.run_delays, run_delays);
}

int history_keep(struct monitor *monitor, const struct monitor_bpf *skel)
{
	const struct perfpin_history_info info = {
		.rows = skel->rodata->history_settings.rows,
		.row_size = bpf_map__value_size(skel->maps.history),
	};
	int err;

	if (!info.rows || has_maps(monitor))
		return 0;
	for (int pin = 0; pin < HISTORY_PINS; pin++) {
		monitor->history[pin] = fcntl(bpf_map__fd(map_of(skel, pin)), F_DUPFD_CLOEXEC, 3);
		if (monitor->history[pin] < 0)
			return negative_errno();
	}
	err = bpf_map_update_elem(monitor->history[HISTORY_MAP_INFO], &(__u32){ 0 }, &info, 0);
	for (int pin = 0; pin < HISTORY_MAPS && !err; pin++)
		err = bpf_map_freeze(monitor->history[pin]);
	if (err)
		return err;
	return monitor->directory[0] ? history_pin(monitor) : 0;
}

int history_pin(const struct monitor *monitor)
{
	char path[PATH_MAX];

	for (int pin = 0; pin < HISTORY_PINS && has_maps(monitor); pin++) {
		int err = format_path(path, "%s/%s", monitor->directory, pin_name(pin));

		if (err)
			return err;
		/* An upgrade that was killed here has left some of the pins. */
		if (unlink(path) && errno != ENOENT)
			return negative_errno();
		err = bpf_obj_pin(monitor->history[pin], path);
		if (err)
			return err;
	}
	return 0;
}
