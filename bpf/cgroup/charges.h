/* SPDX-License-Identifier: MIT */
/*
 * Charges CPU time and run-queue time to slots. All CPUs share a slot's cache lines, so a context
 * switch neither reads nor writes them if it can help it: each CPU remembers the slots of its
 * recent cgroups, and defers their charges until they add up to about a millisecond.
 *
 * Each heartbeat flushes its CPU's charges. A cgroup's are flushed on all CPUs when its last task
 * leaves, so its totals are then final, and nothing is left over for a slot that is reused.
 */
#pragma once

#include "cgroup/pressure.h"

#define DEFERRED_NS_BITS 20

/* This is one word, so that any CPU can take it with one exchange. */
union deferred_charge {
	__u64 word;
	struct {
		__u64 cpu_ns : DEFERRED_NS_BITS;
		__u64 run_queue_ns : DEFERRED_NS_BITS;
		__u64 slot : 64 - 2 * DEFERRED_NS_BITS;
	};
};

_Static_assert(PERFPIN_MAX_CGROUPS < 1 << (64 - 2 * DEFERRED_NS_BITS), "a slot must fit");

static __always_inline struct recent_cgroup *recent_cgroup(struct cpu_account *t, __u64 id)
{
	const __u64 hash = id * HASH_MULTIPLIER >> (64 - RECENT_CGROUP_BITS);

	return &t->recent[bounded(hash, RECENT_CGROUPS)];
}

__global __u32 look_up_slot(const struct recent_cgroup *recent)
{
	return recent ? slot_of_cgroup((void *)recent->cgroup, recent->id, settings.generation) : 0;
}

/* As slot_of_cgroup(). The answer holds for as long as no slot has changed. */
static __always_inline __u32 recent_slot(struct recent_cgroup *recent, const struct control *commit,
					 const struct cgroup *cgroup, __u64 id)
{
	const __u32 sequence = *(const volatile __u64 *)&commit->census.sequence;

	if (unlikely(recent->id != id || recent->sequence != sequence)) {
		recent->cgroup = (__u64)cgroup;
		recent->id = id;
		recent->sequence = sequence;
		recent->slot = look_up_slot(recent);
	}
	return recent->slot;
}

__global int charge_now(__u32 index, __u64 cpu_ns, __u64 run_queue_ns)
{
	struct perfpin_cgroup_slot *slot = array_at(&cgroups, index);

	if (slot && index && cpu_ns)
		atomic_add(&slot->own.cpu_ns, cpu_ns);
	charge_run_queue(index, run_queue_ns);
	return 0;
}

static __always_inline union deferred_charge take_deferred(struct recent_cgroup *recent)
{
	return (union deferred_charge){ .word = __sync_lock_test_and_set(&recent->deferred, 0) };
}

/* Only the CPU that owns recent may call this. may_defer says that the cgroup has a task left. */
static __always_inline void charge(struct recent_cgroup *recent, __u32 slot, __u64 cpu_ns,
				   __u64 run_queue_ns, bool may_defer)
{
	const union deferred_charge old = take_deferred(recent);

	if (old.slot == slot) {
		cpu_ns += old.cpu_ns;
		run_queue_ns += old.run_queue_ns;
	} else if (old.word) {
		charge_now(old.slot, old.cpu_ns, old.run_queue_ns);
	}
	if (may_defer && !((cpu_ns | run_queue_ns) >> DEFERRED_NS_BITS))
		recent->deferred =
			(union deferred_charge){
				.cpu_ns = cpu_ns,
				.run_queue_ns = run_queue_ns,
				.slot = slot,
			}
				.word;
	else
		charge_now(slot, cpu_ns, run_queue_ns);
}

__global int flush_deferred(struct recent_cgroup *recent)
{
	union deferred_charge old;

	if (!recent || !recent->deferred)
		return 0;
	old = take_deferred(recent);
	return charge_now(old.slot, old.cpu_ns, old.run_queue_ns);
}

__global int flush_bank(__u32 bank)
{
	struct cpu_account *t = array_at(&tenancies, bank);

	for (__u32 i = 0; t && i < RECENT_CGROUPS; i++)
		flush_deferred(&t->recent[i]);
	return 0;
}

static long flush_cgroup_in_bank(__u32 bank, const __u64 *id)
{
	struct cpu_account *t = array_at(&tenancies, bank);

	if (t)
		flush_deferred(recent_cgroup(t, *id));
	return 0;
}

static __always_inline void flush_cgroup(__u64 id)
{
	bpf_loop(settings.layout.banks, flush_cgroup_in_bank, &id, 0);
}
