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

/* Returns PERFPIN_STORE_SAMPLES for NULL, and for the name of any perf event. */
enum perfpin_store store_of_event(const char *event);

/* Opens the store's pins in ROOT/NAME. The caller closes them. -ENOENT: no such store. */
int store_open_pins(const char *directory, enum perfpin_store store, int fds[static STORE_MAPS]);
