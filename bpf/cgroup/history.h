/* SPDX-License-Identifier: MIT */
/*
 * Writes a row for each cgroup and window in which something changed. The heartbeats take turns to
 * read the slots, so a context switch does none of this work. A row gets what the totals have grown
 * by since the last reading. That reading is pinned, so any generation may take the next.
 */
#pragma once

#include "cgroup/readings.h"

/* This bounds the time that one heartbeat keeps interrupts off. */
#define SLOTS_PER_BEAT 256

/* A little less than a heartbeat, so that a small table is read at each beat of one CPU. */
#define SWEEP_NS (PERFPIN_HEARTBEAT_NS * 7 / 8)

#define FIXED_USAGE_WORDS (offsetof(struct perfpin_usage, counters) / sizeof(__u64))
#define PRESSURE_WORDS	  (sizeof(struct perfpin_pressure) / sizeof(__u64))

struct sweep {
	__u64 began_ns;
	__u32 done; /* how many slots have been handed out since then */
	__u32 reserved;
};

array_map(sweep, struct sweep, 0);

/* One slot's entries in the maps. */
struct slot_view {
	__u32 index;
	const struct perfpin_cgroup_slot *slot;
	const struct slot_state *place;
	struct perfpin_cgroup_stats *stats;
	struct history_state *state;
};

/* How many words of a struct perfpin_usage are in use, and so in a row. */
static __always_inline __u32 usage_words(void)
{
	return FIXED_USAGE_WORDS + settings.layout.counters;
}

static __always_inline bool view_open(struct slot_view *view, __u32 index)
{
	*view = (struct slot_view){
		.index = index,
		.slot = array_at(&cgroups, index),
		.place = array_at(&places, index),
		.stats = array_at(&cgroup_stats, index),
		.state = array_at(&history_states, index),
	};
	return has_history() && index && view->slot && view->place && view->stats && view->state;
}

/* Starts afresh if the slot has got another path, or the history has had a break. */
static __always_inline void history_renew(const struct slot_view *view, __u64 now_ns)
{
	const struct perfpin_history_info *info = array_at(&history_info, 0);
	struct perfpin_cgroup_stats *stats = view->stats;
	struct history_state *state = view->state;

	if (!info || (stats->since_ns && stats->since_ns >= info->since_ns))
		return;
	stats->own = (struct perfpin_pressure){
		.run_queue_ns = measures_run_queue() ? 0 : PERFPIN_NOT_MEASURED,
		.throttled_ns = PERFPIN_NOT_MEASURED,
	};
	stats->evicted = UNKNOWN_PRESSURE;
	stats->memory = UNKNOWN_MEMORY;
	stats->memory_changed_ns = now_ns;
	state->row = 0;
	state->watermark = 0;
	state->throttled_ns = PERFPIN_NOT_MEASURED;
	state->pressure = (struct perfpin_pressure){};
	for (__u32 i = 0; i < usage_words(); i++)
		((__u64 *)&state->usage)[i] = ((const __u64 *)&view->slot->own)[i];
	xchg(&stats->since_ns, now_ns);
}

/* The pointer is left behind when the cgroup is removed, so each use checks it. */
static __always_inline bool cgroup_is_alive(const struct slot_view *view)
{
	const struct cgroup *cgroup = (void *)view->state->cgroup;

	return !view->place->removed && BPF_CORE_READ(cgroup, kn, id) == view->place->ids[0];
}

/* Brings the slot's throttled time and memory up to date. Returns the peak since the last time. */
static __always_inline __u64 history_read_controllers(const struct slot_view *view, __u64 now_ns)
{
	struct perfpin_cgroup_stats *stats = view->stats;
	struct history_state *state = view->state;
	struct perfpin_memory memory = UNKNOWN_MEMORY;
	const struct mem_cgroup *memcg;
	__u64 throttled_ns, grown_ns;

	throttled_ns = read_throttled_ns(state);
	if (throttled_ns != PERFPIN_NOT_MEASURED) {
		grown_ns =
			throttled_ns > state->throttled_ns ? throttled_ns - state->throttled_ns : 0;
		stats->own.throttled_ns = figure_sum(stats->own.throttled_ns, grown_ns);
	}
	/* A controller that is enabled later starts from 0. */
	state->throttled_ns = throttled_ns & ~PERFPIN_NOT_MEASURED;

	/* The kernel does not count the root's memory. */
	memcg = view->place->parent ? memcg_of(state) : NULL;
	if (memcg)
		memory = read_memory(state, memcg);
	stats->memory.peak_bytes = figure_max(stats->memory.peak_bytes, memory.peak_bytes);
	/* At the first reading, the watermark can be from long before this window. */
	if (stats->memory.bytes == PERFPIN_NOT_MEASURED)
		memory.peak_bytes = memory.bytes;
	if (memory.bytes == stats->memory.bytes && memory.peak_bytes == memory.bytes &&
	    memory.limit_bytes == stats->memory.limit_bytes)
		return memory.peak_bytes;

	memory.peak_bytes = figure_max(memory.peak_bytes, stats->memory.bytes);
	stats->memory.bytes = memory.bytes;
	stats->memory.limit_bytes = memory.limit_bytes;
	stats->memory_changed_ns = now_ns;
	return memory.peak_bytes;
}

static __always_inline bool totals_have_grown(const struct slot_view *view)
{
	const struct history_state *state = view->state;
	__u64 difference = 0;

	for (__u32 i = 0; i < PRESSURE_WORDS; i++)
		difference |= ((const __u64 *)&view->stats->own)[i] ^
			      ((const __u64 *)&state->pressure)[i];
	for (__u32 i = 0; i < usage_words(); i++)
		difference |=
			((const __u64 *)&view->slot->own)[i] ^ ((const __u64 *)&state->usage)[i];
	return difference & ~PERFPIN_NOT_MEASURED;
}

/* Returns the slot's row for this window, after opening one if need be. */
static __always_inline struct perfpin_history_row *history_row(const struct slot_view *view,
							       __u64 now_ns)
{
	const __u64 time_ns = now_ns - now_ns % settings.window_ns;
	struct perfpin_history_info *info = array_at(&history_info, 0);
	struct history_state *ring = array_at(&history_states, 0);
	__u64 position = view->state->row;
	struct perfpin_history_row *row = array_at(&history, position % history_settings.rows);

	if (!info || !ring || !row)
		return NULL;
	/* In the older half of the ring, another CPU could replace the row while this one writes. */
	if (position && ring->row - position < history_settings.rows / 2 && row->time_ns == time_ns)
		return row;

	position = view->state->row = __sync_fetch_and_add(&ring->row, 1) + 1;
	row = array_at(&history, position % history_settings.rows);
	if (!row)
		return NULL;
	/* Both are paired with copy_row() in the reader, which looks before and after its copy. */
	xchg(&row->position, 0);
	row->time_ns = time_ns;
	row->updated_ns = now_ns;
	row->slot = view->index;
	row->parent = view->place->parent;
	row->memory = UNKNOWN_MEMORY;
	row->pressure = UNKNOWN_PRESSURE;
	for (__u32 i = 0; i < usage_words(); i++)
		((__u64 *)&row->usage)[i] = 0;
	xchg(&row->position, position);
	atomic_add(&info->head, 1);
	return row;
}

/* Adds to *sum what *total has grown by since *last. An eviction at this moment makes it fall. */
static __always_inline void add_growth(__u64 *sum, const volatile __u64 *total, __u64 *last)
{
	const __u64 now = *total, value = now & ~PERFPIN_NOT_MEASURED;

	*sum = figure_sum(*sum, now - MIN(*last, value));
	*last = value;
}

static __always_inline void history_write(const struct slot_view *view, __u64 peak_bytes,
					  __u64 now_ns)
{
	struct perfpin_history_row *row = history_row(view, now_ns);
	struct history_state *state = view->state;

	if (!row)
		return;
	for (__u32 i = 0; i < PRESSURE_WORDS; i++)
		add_growth((__u64 *)&row->pressure + i, (__u64 *)&view->stats->own + i,
			   (__u64 *)&state->pressure + i);
	for (__u32 i = 0; i < usage_words(); i++)
		add_growth((__u64 *)&row->usage + i, (const __u64 *)&view->slot->own + i,
			   (__u64 *)&state->usage + i);
	row->memory.bytes = view->stats->memory.bytes;
	row->memory.limit_bytes = view->stats->memory.limit_bytes;
	row->memory.peak_bytes = figure_max(row->memory.peak_bytes, peak_bytes);
	row->updated_ns = now_ns;
}

/*
 * Takes a reading of one slot, unless another CPU is doing so. It gets a row if anything has
 * changed, or if always is set. generation is the one whose scope applies.
 */
__global int history_update(__u32 index, __u32 generation, bool always)
{
	__u64 now_ns, peak_bytes = PERFPIN_NOT_MEASURED;
	struct slot_view view;

	if (!has_history() || !view_open(&view, index) ||
	    __sync_lock_test_and_set(&view.state->busy, true))
		return 0;
	now_ns = bpf_ktime_get_boot_ns();
	history_renew(&view, now_ns);
	if (!slot_is_selected(index, generation)) {
		/* What happens outside the scope must not be charged if an upgrade brings it in. */
		view.state->throttled_ns = PERFPIN_NOT_MEASURED;
		view.stats->memory.bytes = PERFPIN_NOT_MEASURED;
		view.stats->memory.limit_bytes = PERFPIN_NOT_MEASURED;
	} else if (cgroup_is_alive(&view)) {
		peak_bytes = history_read_controllers(&view, now_ns);
	}
	if (totals_have_grown(&view) || always ||
	    (view.stats->memory_changed_ns == now_ns && peak_bytes != PERFPIN_NOT_MEASURED))
		history_write(&view, peak_bytes, now_ns);
	xchg(&view.state->busy, false);
	return 0;
}

/* Call this when a cgroup has been given a slot, or has been found to have one. */
static __always_inline void history_track(const struct control *commit, __u32 index,
					  const struct cgroup *cgroup, __u64 id)
{
	struct history_state *state = array_at(&history_states, index);

	if (!has_history() || !index || !state || state->cgroup_id == id)
		return;
	state->cgroup = (__u64)cgroup;
	state->cgroup_id = id;
	state->watermark = 0;
	state->throttled_ns = PERFPIN_NOT_MEASURED;
	history_update(index, commit->generation ?: settings.generation, false);
}

/* Call this before a generation is committed. The first release's programs keep no history. */
static __always_inline void history_begin(const struct control *commit)
{
	struct perfpin_history_info *info = array_at(&history_info, 0);

	if (!has_history() || !info)
		return;
	if (!commit->generation ||
	    info->generations[bounded(commit->generation, 2)] != commit->generation)
		info->since_ns = bpf_ktime_get_boot_ns();
	info->generations[settings.generation % 2] = settings.generation;
}

static long sweep_slot(__u32 step, const __u32 *first)
{
	history_update(*first + step, settings.generation, false);
	return 0;
}

/* Reads the next few slots. If two CPUs race here, a slot is merely read twice. */
static __always_inline void history_sweep(const struct control *commit, __u64 now_ns)
{
	struct sweep *current = array_at(&sweep, 0);
	const __u32 used = commit->census.used;
	__u32 first;

	if (!has_history() || !current)
		return;
	if (current->done >= used) {
		if (now_ns < current->began_ns + SWEEP_NS)
			return;
		*current = (struct sweep){ .began_ns = now_ns };
	}
	first = __sync_fetch_and_add(&current->done, SLOTS_PER_BEAT) + 1;
	if (first <= used)
		bpf_loop(MIN(used + 1 - first, SLOTS_PER_BEAT), sweep_slot, &first, 0);
}
