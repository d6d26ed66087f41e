// SPDX-License-Identifier: MIT
#include "reader/stores.h"

#define PINS(prefix)                                                                              \
	{                                                                                         \
		[PERFPIN_MAP_HEALTH] = prefix "health", [PERFPIN_MAP_PROFILE] = prefix "profile", \
		[PERFPIN_MAP_SAMPLES] = prefix "samples",                                         \
	}

const struct store_type store_types[STORES] = {
	[PERFPIN_STORE_SAMPLES] = { .name = "samples", .pins = PINS("") },
	[PERFPIN_STORE_WAITS] = { .name = "waits",
				  .label = "waits",
				  .event = "off-cpu",
				  .kind = PERFPIN_EVENT_CLOCK,
				  .pins = PINS("waits_") },
	[PERFPIN_STORE_EXITS] = { .name = "exits",
				  .label = "exits",
				  .event = "exits",
				  .kind = PERFPIN_EVENT_SOFTWARE,
				  .pins = PINS("exits_") },
	[PERFPIN_STORE_MEMORY] = { .name = "memory",
				   .label = "growth",
				   .event = "memory-growth",
				   .kind = PERFPIN_EVENT_BYTES,
				   .pins = PINS("memory_") },
};

enum perfpin_store store_of_event(const char *event)
{
	for_each_extra_store(store)
		if (event && streq(event, store_types[store].event))
			return store;
	return PERFPIN_STORE_SAMPLES;
}

int store_open_pins(const char *directory, enum perfpin_store store, int fds[static STORE_MAPS])
{
	/* Meta comes last, so that it tells if the monitor was replaced meanwhile. */
	for (int map = STORE_MAPS - 1; map >= 0; map--) {
		const int fd =
			pin_open(directory, store_types[store].pins[map] ?: shared_map_names[map]);

		if (fd < 0) {
			while (++map < STORE_MAPS)
				close(fds[map]);
			return fd;
		}
		fds[map] = fd;
	}
	return 0;
}
