/* SPDX-License-Identifier: MIT */
/*
 * Loads a monitor's BPF objects at the same time. Each has its own copy of the unwinders, and
 * verifying those is most of `start`.
 */
#pragma once

#include <pthread.h>

#include <bpf/libbpf.h>

struct monitor;

/*
 * Creates those of the open sampler's maps that are pinned and that the monitor does not have yet,
 * because the other objects share them. Does not log.
 */
int create_pinned_maps(struct monitor *monitor, struct bpf_object *sampler);

struct parallel_load {
	struct bpf_object *object;
	pthread_t thread;
	bool is_running;
	int err;
};

/*
 * Loads the object on a thread of its own, or at once if a memory cgroup has little room. Leave the
 * object alone until parallel_load_end().
 */
void parallel_load_begin(struct parallel_load *load, const struct monitor *monitor,
			 struct bpf_object *object);

/* Returns the result of bpf_object__load(), or 0 for a zeroed load. It may be called again. */
int parallel_load_end(struct parallel_load *load);
