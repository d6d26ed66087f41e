/* SPDX-License-Identifier: MIT */
/*
 * Finds the slot that a cgroup is charged to. Its ancestors are not charged: readers add up the
 * tree, so a charge costs the same at any depth, and CPUs do not fight over the root's cache line.
 */
#pragma once

#include "core/handover.h"
#include "core/paths.h"

static __always_inline bool has_accounting(void)
{
	return settings.layout.cgroups != 0;
}

/* key is a cgroup id, or a slot_state's path_key. Returns a slot, or 0. */
static __always_inline __u32 slot_by_key(__u64 key)
{
	const __u32 *slot = bpf_map_lookup_elem(&slot_index, &key);

	return slot ? *slot : 0;
}

/*
 * The key that maps a selected cgroup that got no slot to the slot of its parent, when that parent
 * is outside the scope.
 */
static __always_inline __u64 untracked_key(__u64 id, __u64 generation)
{
	return id | (2 + generation % 2) << 61;
}

static __always_inline bool slot_is_selected(__u32 index, __u64 generation)
{
	const struct perfpin_cgroup_slot *slot = array_at(&cgroups, index);

	return slot && slot->selected[bounded(generation, 2)];
}

/* The state of a walk down from the root. A cgroup has a slot only if its parent has one. */
struct descent {
	void *from; /* a cgroup, or a packet */
	__u32 slot;
	__u64 next_id; /* the first cgroup on the path that has no slot */
};

static __always_inline long descend(struct descent *descent, __u64 id)
{
	__u32 slot = slot_by_key(id);

	if (slot)
		descent->slot = slot;
	descent->next_id = id;
	return !slot;
}

static long descend_to_cgroup(__u32 level, struct descent *descent)
{
	const struct cgroup *cgroup = descent->from, *ancestor;

	if (level > (__u32)BPF_CORE_READ(cgroup, level))
		return 1;
	ancestor = cgroup_ancestor(cgroup, level);
	return descend(descent, BPF_CORE_READ(ancestor, kn, id));
}

/* A cgroup's own slot, or its nearest tracked ancestor's, or 0 outside the scope. */
static __always_inline __u32 slot_to_charge(__u64 id, __u64 generation, void *step, void *from)
{
	struct descent descent = { .from = from };
	struct hints *hint = array_at(&hints, 0);
	__u64 tag = id ^ generation << 40, *outside;

	if (!hint)
		return 0;
	outside = &hint->outside[bounded(id * HASH_MULTIPLIER >> 48, ARRAY_SIZE(hint->outside))];
	if (*outside == tag)
		return 0;
	descent.slot = slot_by_key(id);
	if (unlikely(!descent.slot))
		bpf_loop(PERFPIN_MAX_CGROUP_LEVEL + 1, step, &descent, 0);
	if (likely(slot_is_selected(descent.slot, generation)))
		return descent.slot;
	descent.slot = slot_by_key(untracked_key(descent.next_id, generation));
	if (unlikely(descent.slot))
		return descent.slot;
	*outside = tag;
	return 0;
}

static __always_inline __u32 slot_of_cgroup(const struct cgroup *cgroup, __u64 id, __u64 generation)
{
	return slot_to_charge(id, generation, descend_to_cgroup, (void *)cgroup);
}
