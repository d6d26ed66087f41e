/* SPDX-License-Identifier: MIT */
/*
 * Loads the stores on a thread of their own while the caller loads the sampler. Each object takes
 * as long to relocate and verify as the sampler's does, and that is most of `start`.
 */
#pragma once

#include <pthread.h>

#include "loader/monitor.h"

/*
 * Creates those of the open sampler's maps that are pinned and that the monitor does not have yet,
 * because the stores share them. Does not log.
 */
int create_pinned_maps(struct monitor *monitor, struct bpf_object *sampler);

struct parallel_load {
	struct monitor *monitor;
	struct sampler_settings settings;
	pthread_t thread;
	bool is_running;
	int err;
};

/* Until parallel_load_end(), the caller must leave the monitor's stores and pinned maps alone. */
void parallel_load_begin(struct parallel_load *load, struct monitor *monitor,
			 const struct sampler_settings *settings);

/* Returns the result of stores_load(), which has logged its failure. */
int parallel_load_end(struct parallel_load *load);
