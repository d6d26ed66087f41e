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
				  .event = "off-cpu",
				  .kind = PERFPIN_EVENT_CLOCK,
				  .pins = PINS("waits_") },
	[PERFPIN_STORE_EXITS] = { .name = "exits",
				  .event = "exits",
				  .kind = PERFPIN_EVENT_SOFTWARE,
				  .pins = PINS("exits_") },
	[PERFPIN_STORE_MEMORY] = { .name = "memory",
				   .event = "memory-growth",
				   .kind = PERFPIN_EVENT_SOFTWARE,
				   .pins = PINS("memory_") },
};

enum perfpin_store store_of_event(const char *event)
{
	for_each_extra_store(store)
		if (event && streq(event, store_types[store].event))
			return store;
	return PERFPIN_STORE_SAMPLES;
}
