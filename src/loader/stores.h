/* SPDX-License-Identifier: MIT */
/*
 * The loader's side of the stores other than the sampler's. Each is a BPF object of its own, whose
 * programs belong to a generation and whose rings last for as long as the monitor has the store.
 */
#pragma once

#include <bpf/libbpf.h>

#include "loader/parallel.h"
#include "reader/stores.h"

#include "bpf/shared/private.h"

struct monitor;

/* The pinned maps of a store. The shared ones have their numbers from enum perfpin_map. */
enum store_map {
	STORE_MAP_WRITERS = STORE_MAPS,
	STORE_MAP_CACHE,
	STORE_MAP_PRIVATE, /* see store_loader.private_map */
	STORE_PINS,
};

struct store {
	enum perfpin_store id;
	struct perfpin_layout layout; /* with no banks if the monitor does not have the store */
	int fds[STORE_PINS];
	bool is_new;		   /* its maps are not yet frozen, or pinned */
	struct bpf_object *object; /* the programs of the generation that is being loaded */
	struct parallel_load load;
};

/* For store_loader.load(): the kernel lacks a hook, and the monitor goes on without the store. */
#define STORE_UNSUPPORTED 1

struct store_loader {
	/*
	 * Opens the store's object, gives it the settings, chooses its programs, and calls
	 * store_load_begin(). Logs its failures.
	 */
	int (*load)(struct monitor *monitor, struct store *store,
		    const struct sampler_settings *settings);
	/* Optional. Runs once the programs that libbpf can attach by their sections have been. */
	int (*attach)(struct monitor *monitor, struct store *store);
	const char *private_map; /* optional: one more map that is pinned, for the owner alone */
};

extern const struct store_loader growth_loader;
extern const struct store_loader waits_loader;

extern const struct store_loader exits_loader;

/* store.c: one store's object. */

void store_init(struct store *store, enum perfpin_store id);
void store_release(struct store *store);

/* Returns the name that a pinned map has in the store's object, or NULL. */
const char *store_map_name(const struct store *store, int map);

/* Adapts the sampler's settings to programs that write rings of this layout. */
void store_settings(const struct perfpin_layout *layout, struct sampler_settings *settings);

/*
 * Gives an open object the monitor's pinned maps, but rings and working memory of its own, in the
 * sizes of the layout. Does not log.
 */
int object_prepare_maps(const struct monitor *monitor, const struct perfpin_layout *layout,
			struct bpf_object *object);

/* Prepares an open object for the store's maps, or new ones if it has none. Does not log. */
int store_prepare_object(const struct monitor *monitor, const struct store *store,
			 struct bpf_object *object);

/* Begins to load the object whose programs the generation attaches. Takes the object. */
int store_load_begin(const struct monitor *monitor, struct store *store, struct bpf_object *object);

/* Waits for that, and keeps the maps of a new store. */
int store_load_end(struct store *store);

/* Notes in a new store's maps that it begins now, and freezes them. Does not log. */
int store_begin(const struct monitor *monitor, const struct store *store);

/* Attaches a loaded kprobe program, which bpf_program__set_autoattach() has turned off. */
int store_attach_kprobe(struct monitor *monitor, const struct store *store,
			const struct bpf_program *program, const char *function);

/* Attaches the programs that libbpf can attach by their sections. */
int store_attach_programs(struct monitor *monitor, const struct store *store);

/* stores.c: all of a monitor's stores. */

extern const struct store_loader *const store_loaders[STORES];

/* Sizes the stores that an upgrade adds. monitor->meta has the new settings. */
int stores_plan_upgrade(struct monitor *monitor);

/* Begins to load the stores that the generation has. */
int stores_load_begin(struct monitor *monitor, const struct sampler_settings *settings);

/* Waits until they are loaded, and notes them in monitor->meta. */
int stores_load_end(struct monitor *monitor);

/* Attaches the generation's programs, and pins the stores that are new. */
int stores_attach(struct monitor *monitor);

/* store_pins.c. None of these logs. */

int store_pin(const struct monitor *monitor, const struct store *store);

/* Opens the stores that monitor->meta names. One whose pins are not whole is left out. */
int stores_open(struct monitor *monitor);

/* Unpins the stores that the committed generation does not have. */
int stores_tidy(const struct monitor *monitor);
