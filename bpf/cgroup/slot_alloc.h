/* SPDX-License-Identifier: MIT */
/*
 * Allocates accounting slots. A cgroup that is recreated at the same path gets the same slot. The
 * slots of removed cgroups are reused, oldest first, only when no other is free. All of this runs
 * under the kernel's cgroup_mutex, so there is one writer and no lock is needed.
 */
#pragma once

#include "cgroup/history.h"
#include "cgroup/match.h"
#include "store/ring.h"

#define NAME_WORDS  (PERFPIN_CGROUP_NAME_SIZE / 8)
#define USAGE_WORDS (sizeof(struct perfpin_usage) / 8)
#define IS_PATH_KEY (1ULL << 63)

struct entry {
	__u32 index;
	struct slot_state *state;
	struct perfpin_cgroup_slot *slot;
};

static __always_inline bool entry_open(struct entry *entry, __u32 index)
{
	*entry = (struct entry){
		.index = index,
		.state = array_at(&places, index),
		.slot = array_at(&cgroups, index),
	};
	return entry->state && entry->slot;
}

/*
 * Call this before and after each change. It is a seqcount that pairs with copy_table() in the
 * reader.
 */
static __always_inline void census_step(struct perfpin_census *own)
{
	struct perfpin_census *shared = array_at(&census, 0);

	if (!shared)
		return;
	shared->used = own->used;
	shared->evicted = own->evicted;
	shared->untracked = own->untracked;
	xchg(&shared->sequence, ++own->sequence);
}

static __always_inline void index_add(__u64 key, __u32 slot)
{
	bpf_map_update_elem(&slot_index, &key, &slot, BPF_ANY);
}

static __always_inline void index_remove(__u64 key)
{
	bpf_map_delete_elem(&slot_index, &key);
}

static __always_inline void removed_link(__u32 older, __u32 newer)
{
	struct slot_state *first = array_at(&places, older), *second = array_at(&places, newer);

	if (first && second) {
		first->newer = newer;
		second->older = older;
	}
}

/*
 * Frees the slot of the cgroup that was removed first, and returns it, or 0. Children are removed
 * before their parent, so no other slot refers to it.
 */
__global __u32 slot_evict(struct perfpin_census *own)
{
	const struct slot_state *ring = array_at(&places, 0);
	struct entry old, parent;

	if (!own || !ring || !ring->newer || !entry_open(&old, ring->newer) ||
	    !entry_open(&parent, old.state->parent))
		return 0;
	for (__u32 i = 0; i < USAGE_WORDS; i++)
		((__u64 *)&parent.slot->evicted)[i] +=
			((__u64 *)&old.slot->own)[i] + ((__u64 *)&old.slot->evicted)[i];
	__sync_fetch_and_or(&parent.slot->measured, old.slot->measured);
	pressure_evict(old.index, parent.index);
	parent.slot->changed = own->sequence;

	index_remove(old.state->ids[0]);
	index_remove(old.state->ids[1]);
	index_remove(old.state->path_key);
	removed_link(0, old.state->newer);
	*old.state = (struct slot_state){};
	__builtin_memset(old.slot, 0, offsetof(struct perfpin_cgroup_slot, name));
	own->evicted++;
	return old.index;
}

/* The slot for the path in s->builder.draft, which is a parent's slot and a name; or 0. */
static __always_inline __u32 slot_for_path(const struct builder *builder,
					   struct perfpin_census *own)
{
	__u64 key = key_hash(builder->draft.words, 1 + NAME_WORDS) | IS_PATH_KEY, difference;
	const __u64 *name = &builder->draft.words[1];
	__u32 parent = builder->draft.header.value;
	struct entry entry;

	if (!entry_open(&entry, slot_by_key(key)))
		return 0;
	if (entry.index) {
		difference = entry.state->parent ^ parent;
		for (__u32 i = 0; i < NAME_WORDS; i++)
			difference |= ((__u64 *)entry.slot->name)[i] ^ name[i];
		/*
		 * If the slot's cgroup still exists, the two names differ beyond the bytes that a
		 * slot keeps.
		 */
		if (difference || !entry.state->removed)
			return 0;
		removed_link(entry.state->older, entry.state->newer);
		return entry.index;
	}

	if (!entry_open(&entry,
			own->used < settings.layout.cgroups ? ++own->used : slot_evict(own)) ||
	    !entry.index)
		return 0;
	for (__u32 i = 0; i < NAME_WORDS; i++)
		((__u64 *)entry.slot->name)[i] = name[i];
	entry.slot->parent = entry.state->parent = parent;
	entry.state->path_key = key;
	index_add(key, entry.index);
	return entry.index;
}

/* Records that s->sample.cgroup has been created. Returns its slot, or 0. */
__global __u32 slot_enter(struct scratch *s, __u32 parent)
{
	struct control *commit = array_at(&control, 0);
	const struct cgroup *cgroup;
	struct entry entry;

	if (!s || !commit)
		return 0;
	cgroup = (void *)s->sample.cgroup;
	s->builder.draft.words[0] = record_header(0, 0, parent);
	__builtin_memset(&s->builder.draft.words[1], 0, PERFPIN_CGROUP_NAME_SIZE);
	bpf_probe_read_kernel_str(&s->builder.draft.words[1], PERFPIN_CGROUP_NAME_SIZE,
				  BPF_CORE_READ(cgroup, kn, name));

	census_step(&commit->census);
	if (entry_open(&entry, slot_for_path(&s->builder, &commit->census)) && entry.index) {
		index_remove(entry.state->ids[1]);
		entry.state->ids[1] = entry.state->ids[0];
		entry.state->ids[0] = entry.slot->id = s->sample.cgroup_id;
		entry.state->removed = false;
		entry.slot->created_ns = bpf_ktime_get_boot_ns();
		entry.slot->removed_ns = 0;
		entry.slot->lives++;
		entry.slot->changed = commit->census.sequence;
		index_add(s->sample.cgroup_id, entry.index);
	}
	census_step(&commit->census);
	return entry.index;
}

static __always_inline void slot_select(__u32 index, bool selected)
{
	struct perfpin_cgroup_slot *slot = array_at(&cgroups, index);

	if (!slot || !index)
		return;
	slot->selected[settings.generation % 2] = selected;
	slot->was_selected |= selected;
}

struct tracking {
	const struct control *commit;
	struct scratch *scratch;
	const struct cgroup *cgroup;
	__u32 slot; /* of the level before */
};

static long track_level(__u32 level, struct tracking *tracking)
{
	const struct cgroup *ancestor = cgroup_ancestor(tracking->cgroup, level);
	struct scratch *s = tracking->scratch;
	__u32 parent = tracking->slot;

	s->sample.cgroup = (__u64)ancestor;
	s->sample.cgroup_id = BPF_CORE_READ(ancestor, kn, id);
	tracking->slot = slot_by_key(s->sample.cgroup_id) ?: slot_enter(s, parent);
	slot_select(tracking->slot, level >= s->filter.match.scope_level);
	history_track(tracking->commit, tracking->slot, ancestor, s->sample.cgroup_id);
	if (!tracking->slot && level == s->filter.match.scope_level)
		index_add(untracked_key(s->sample.cgroup_id, settings.generation), parent);
	return !tracking->slot;
}

/* Gives a selected cgroup and its ancestors slots. Doing so again changes nothing. */
static __always_inline void slot_track(struct control *commit, const struct cgroup *cgroup,
				       bool count_failure)
{
	struct tracking tracking = {
		.commit = commit,
		.scratch = array_at(&scratch, settings.layout.banks),
		.cgroup = cgroup,
	};
	struct scratch *s = tracking.scratch;
	__u64 id = cgroup->kn->id;

	if (!s)
		return;
	s->sample.cgroup = (__u64)cgroup;
	if (match_cgroup(s) || !filter_in_scope(&settings.filter, s->filter.match.bits)) {
		slot_select(slot_by_key(id), false);
		index_remove(untracked_key(id, settings.generation));
		return;
	}
	bpf_loop(MIN(s->builder.path.depth, PERFPIN_MAX_CGROUP_LEVEL) + 1, track_level, &tracking,
		 0);
	if (count_failure && !slot_by_key(id)) {
		census_step(&commit->census);
		commit->census.untracked++;
		census_step(&commit->census);
	}
}

/* The slot stays in the index, because dying tasks and sockets go on charging it. */
static __always_inline void slot_remove(struct control *commit, const struct cgroup *cgroup)
{
	const struct slot_state *ring = array_at(&places, 0);
	struct entry entry;

	index_remove(untracked_key(cgroup->kn->id, 0));
	index_remove(untracked_key(cgroup->kn->id, 1));
	if (!ring || !entry_open(&entry, slot_by_key(cgroup->kn->id)) || !entry.index ||
	    entry.state->removed)
		return;
	/* After an eviction, readers learn its parent from this last row. */
	history_update(entry.index, commit->generation ?: settings.generation, true);
	entry.state->removed = true;
	removed_link(ring->older, entry.index);
	removed_link(entry.index, 0);

	census_step(&commit->census);
	entry.slot->removed_ns = bpf_ktime_get_boot_ns();
	/* The next generation's scan will not visit a removed cgroup, so copy its selection now. */
	if (commit->generation)
		entry.slot->selected[bounded(commit->generation + 1, 2)] =
			entry.slot->selected[bounded(commit->generation, 2)];
	entry.slot->changed = commit->census.sequence;
	census_step(&commit->census);
}
