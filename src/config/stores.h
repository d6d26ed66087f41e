/* SPDX-License-Identifier: MIT */
/* Which stores a monitor has besides the sampler's, and how its memory is divided among them. */
#pragma once

#include <perfpin/growth.h>
#include <perfpin/waits.h>

#include "reader/stores.h"

/* A store's rings are measured against those of a sampler, which has this share. */
#define FULL_SHARE 16

struct store_policy {
	bool (*is_wanted)(const struct perfpin_config *config); /* NULL if it never is */
	bool is_optional; /* it is left out if the memory is short */
	__u32 share;	  /* of the memory for rings */

	/* Optional. Turns it on for -e. suffix is what follows the name, such as /period=1/. */
	int (*parse_event)(struct perfpin_config *values, const char *suffix);
	/* Optional. Divides the blocks of its share, over all CPUs, among banks of its own. */
	void (*adjust_layout)(struct perfpin_layout *layout, __u64 blocks);
	/* Optional. The bytes of the maps that the other stores do not have. */
	__u64 (*extra_memory)(const struct perfpin_layout *layout);
};

/* The words of perfpin_config.later that parse_event() sets, which -e replaces as a whole. */
#define STORE_EVENT_WORDS                                                \
	(1U << PERFPIN_CONFIG_WAITS | 1U << PERFPIN_CONFIG_WAIT_PERIOD | \
	 1U << PERFPIN_CONFIG_GROWTH_PERIOD)

bool store_is_wanted(const struct perfpin_config *config, enum perfpin_store store);
bool store_is_optional(enum perfpin_store store);

/*
 * Takes the stores' events out of a list that was given to -e, and turns those stores on. Returns
 * whether any of the list is left. Logs what is wrong and returns -EUSAGE.
 */
int stores_take_events(struct perfpin_config *values, char *list);

/* Gives a monitor that has no perf event the PLACEHOLDER_EVENT. */
void config_add_placeholder(struct perfpin_config *config);

__u64 store_memory(enum perfpin_store store, const struct perfpin_layout *layout, size_t page_size);

/*
 * Sizes the rings of a new monitor, as layout_plan() does, and those of its stores. A store that it
 * will not have gets no banks. *ret_least is the budget that would do, if this returns -ENOSPC.
 */
int stores_plan(const struct perfpin_config *config, size_t page_size,
		struct perfpin_layout *layout, struct perfpin_layout stores[static STORES],
		__u64 *ret_least);

/* Sizes a store for a running monitor. Returns -ENOSPC if even the smallest takes more than room. */
int store_plan_addition(enum perfpin_store store, const struct perfpin_layout *layout, __u64 room,
			size_t page_size, struct perfpin_layout *ret);
