/* SPDX-License-Identifier: MIT */
/* The table of stores: their names, their events and their pins. */
#pragma once

#include "reader/pins.h"

#define STORES (PERFPIN_STORE_MEMORY + 1)

/* A store is read through the monitor's meta and its own three maps, by enum perfpin_map. */
#define STORE_MAPS (PERFPIN_MAP_SAMPLES + 1)

/* Loops over the stores other than the sampler's. */
#define for_each_extra_store(store) \
	for (enum perfpin_store store = PERFPIN_STORE_WAITS; store < STORES; store++)

/* Loops over the maps that each store has for itself. */
#define for_each_store_map(map) \
	for (enum perfpin_map map = PERFPIN_MAP_HEALTH; map <= PERFPIN_MAP_SAMPLES; map++)

struct store_type {
	const char *name;  /* in pins, JSON keys and metric labels */
	const char *label; /* of its line in `status` */
	const char *event; /* what -e calls it; NULL for the sampler's store */
	enum perfpin_event_kind kind;
	const char *pins[STORE_MAPS]; /* in ROOT/NAME, by enum perfpin_map */
};

/* By enum perfpin_store. */
extern const struct store_type store_types[STORES];

/* The pins of a store that this denies are the leftovers of a killed upgrade. */
static inline bool meta_has_store(const struct perfpin_meta *meta, enum perfpin_store store)
{
	return meta->later[PERFPIN_META_STORES] & 1U << store;
}

/* Release 78fa68b needs a perf event, so a monitor with only stores has this, which never fires. */
#define PLACEHOLDER_EVENT "dummy"

static inline bool config_has_perf_events(const struct perfpin_config *config)
{
	return !streq(config->events[0].name, PLACEHOLDER_EVENT) || config->events[1].name[0];
}

/* A struct perfpin_exit_process takes a slot in each of two rings. */
static inline __u32 sample_rings_per_bank(enum perfpin_store store)
{
	return store == PERFPIN_STORE_EXITS ? 2 : 1;
}

/* Returns PERFPIN_STORE_SAMPLES for NULL, and for the name of any perf event. */
enum perfpin_store store_of_event(const char *event);

/* Opens the store's pins in ROOT/NAME. The caller closes them. -ENOENT: no such store. */
int store_open_pins(const char *directory, enum perfpin_store store, int fds[static STORE_MAPS]);
