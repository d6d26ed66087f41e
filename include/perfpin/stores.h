/* SPDX-License-Identifier: MIT */
/*
 * A store is a set of rings for one kind of data, laid out like the sampler's. docs/layout.md
 * explains how to read them. The BPF programs include this too.
 */
#ifndef PERFPIN_STORES_H
#define PERFPIN_STORES_H

enum perfpin_store {
	PERFPIN_STORE_SAMPLES, /* of the perf events; every monitor has it */
	PERFPIN_STORE_WAITS,
	PERFPIN_STORE_EXITS,
	PERFPIN_STORE_MEMORY,
};

/* Indices in perfpin_meta.later. */
enum perfpin_meta_store_word {
	PERFPIN_META_STORES = 2, /* 1 << store for each store that it has, besides the sampler's */
	PERFPIN_META_STORES_MEMORY = 3, /* their part of layout.memory_bytes */
};

/* Indices in perfpin_health.reserved1, in the first bank of a store other than the sampler's. */
enum perfpin_health_word {
	PERFPIN_HEALTH_STORE_STARTED, /* when an upgrade added the store, or 0 */
};

#endif /* PERFPIN_STORES_H */
