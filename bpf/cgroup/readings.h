/* SPDX-License-Identifier: MIT */
/*
 * Reads what a cgroup's cpu and memory controllers know. A controller that is not enabled for the
 * cgroup, or is on cgroup v1, leaves its figures unmeasured.
 */
#pragma once

#include "cgroup/pressure.h"

/* A limit of more pages than this, which is 2^62 bytes, stands for none. */
#define NO_LIMIT_PAGES (1ULL << (62 - settings.page_shift))

/* Reads an element of an array of words whose length differs between kernels. */
static __always_inline __u64 read_word_at(const void *array, __u32 index)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const __u64 *)array + index);
	return word;
}

static __always_inline const void *controller_of(const struct history_state *state, __u32 id)
{
	const struct cgroup___controllers *cgroup = (void *)state->cgroup;

	return (void *)read_word_at(&cgroup->subsys, id);
}

/* Returns the controller's own total, or PERFPIN_NOT_MEASURED. */
static __always_inline __u64 read_throttled_ns(const struct history_state *state)
{
	const struct task_group *group;

	if (!bpf_core_field_exists(struct cfs_bandwidth, throttled_time))
		return PERFPIN_NOT_MEASURED;
	group = controller_of(state, bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id));
	return group ? BPF_CORE_READ(group, cfs_bandwidth.throttled_time) : PERFPIN_NOT_MEASURED;
}

static __always_inline const struct mem_cgroup *memcg_of(const struct history_state *state)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return NULL;
	return controller_of(state, bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
}

/*
 * The peak is the most since the last call. The kernel's watermark tells it if it has risen, and
 * the limit does if it has been hit. Otherwise a spike between two calls is not seen.
 */
static __always_inline struct perfpin_memory read_memory(struct history_state *state,
							 const struct mem_cgroup *memcg)
{
	const __u64 pages = BPF_CORE_READ(memcg, memory.usage.counter);
	const __u64 watermark = BPF_CORE_READ(memcg, memory.watermark);
	const __u64 limit = BPF_CORE_READ(memcg, memory.max);
	const __u64 limit_hits =
		read_word_at(&memcg->memory_events_local,
			     bpf_core_enum_value(enum memcg_memory_event, MEMCG_MAX));
	__u64 peak = pages;

	if (watermark != state->watermark)
		peak = figure_max(peak, watermark);
	else if (limit_hits != state->limit_hits && limit <= watermark)
		peak = figure_max(peak, limit);
	state->watermark = watermark;
	state->limit_hits = limit_hits;
	return (struct perfpin_memory){
		.bytes = pages << settings.page_shift,
		.peak_bytes = peak << settings.page_shift,
		.limit_bytes = limit < NO_LIMIT_PAGES ? limit << settings.page_shift :
							PERFPIN_NOT_MEASURED,
	};
}
