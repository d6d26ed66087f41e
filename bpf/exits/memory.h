/* SPDX-License-Identifier: MIT */
/* A dying process's peak memory, and whether and why the OOM killer chose it. */
#pragma once

#include "exits/state.h"

/* A cgroup counts as full within this share of its limit: other tasks may have freed some since. */
#define FULL_WITHIN 16

#define MARK_ATTEMPTS (1 << 16)

/* Whose memory ran out. */
struct shortage {
	__u64 cgroup; /* struct cgroup *, for PERFPIN_OOM_CGROUP */
	__u64 cgroup_id;
	__u64 oom; /* enum perfpin_oom */
};

/* The latest that was found. The OOM killer holds a lock, so this has one writer. */
struct last_shortage {
	struct shortage shortage;
	__u64 killer; /* a tid */
	__u64 time_ns;
};

array_map(last_shortage, struct last_shortage, 0);

static __always_inline __s64 resident_pages(const struct mm_struct *mm)
{
	const struct mm_struct___exits_6_2 *v6_2 = (const void *)mm;
	const struct mm_struct___exits *v6_1 = (const void *)mm;

	if (bpf_core_field_exists(v6_2->rss_stat[0].count))
		return BPF_CORE_READ(v6_2, rss_stat[MM_FILEPAGES].count) +
		       BPF_CORE_READ(v6_2, rss_stat[MM_ANONPAGES].count) +
		       BPF_CORE_READ(v6_2, rss_stat[MM_SHMEMPAGES].count);
	return BPF_CORE_READ(v6_1, rss_stat.count[MM_FILEPAGES].counter) +
	       BPF_CORE_READ(v6_1, rss_stat.count[MM_ANONPAGES].counter) +
	       BPF_CORE_READ(v6_1, rss_stat.count[MM_SHMEMPAGES].counter);
}

/* The kernel raises its high-water mark only when it is about to unmap pages. */
static __always_inline __u64 peak_rss_bytes(const struct mm_struct *mm)
{
	const struct mm_struct___exits *marked = (const void *)mm;
	const __s64 mark = (__s64)BPF_CORE_READ(marked, hiwater_rss), now = resident_pages(mm);

	return (__u64)(now > mark ? now : mark) << settings.page_shift;
}

/* Reads an element of a kernel array of words, whose index differs between kernels. */
static __always_inline __u64 kernel_word(const void *array, __u64 index)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), array + index * sizeof(word));
	return word;
}

struct limit_search {
	const struct mem_cgroup___exits *memcg;
	struct shortage *found;
};

static long consider_limit(__u32 level, struct limit_search *search)
{
	const struct mem_cgroup___exits *memcg = search->memcg;
	const struct cgroup *cgroup;
	__u64 limit;

	if (!memcg)
		return 1;
	search->memcg = (const void *)BPF_CORE_READ(memcg, css.parent);
	if (!kernel_word(&memcg->memory_events_local,
			 bpf_core_enum_value(enum memcg_memory_event, MEMCG_OOM)))
		return 0;
	search->found->oom = PERFPIN_OOM_UNKNOWN;
	limit = BPF_CORE_READ(memcg, memory.max);
	if ((__u64)BPF_CORE_READ(memcg, memory.usage.counter) < limit - limit / FULL_WITHIN)
		return 0;
	cgroup = BPF_CORE_READ(memcg, css.cgroup);
	*search->found = (struct shortage){ .cgroup = (__u64)cgroup,
					    .cgroup_id = BPF_CORE_READ(cgroup, kn, id),
					    .oom = PERFPIN_OOM_CGROUP };
	return 1;
}

/*
 * No tracepoint says whose limit was reached. The kernel has just counted an OOM event in that
 * cgroup, so this looks for the victim's nearest one that has such a count and is full. If none has
 * a count, the host ran out.
 */
static __always_inline void find_shortage(const struct task_struct *victim, struct shortage *found)
{
	const struct css_set___exits *cgroups = (const void *)BPF_CORE_READ(victim, cgroups);
	struct last_shortage *last = array_at(&last_shortage, 0);
	const __u64 killer = (__u32)bpf_get_current_pid_tgid(), now_ns = bpf_ktime_get_boot_ns();
	struct limit_search search = { .found = found };

	*found = (struct shortage){ .oom = PERFPIN_OOM_HOST };
	if (!last || !bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return;
	search.memcg = (const void *)kernel_word(&cgroups->subsys,
						 bpf_core_enum_value(enum cgroup_subsys_id,
								     memory_cgrp_id));
	bpf_loop(PERFPIN_MAX_CGROUP_LEVEL, consider_limit, &search, 0);

	/* With memory.oom.group, the first victim may have freed its memory before the next is hit.
	 */
	if (found->oom == PERFPIN_OOM_CGROUP)
		*last = (struct last_shortage){ .shortage = *found,
						.killer = killer,
						.time_ns = now_ns };
	else if (found->oom == PERFPIN_OOM_UNKNOWN && last->killer == killer &&
		 now_ns - last->time_ns < NSEC_PER_SEC)
		*found = last->shortage;
}

static long wait_for_mark(__u32 attempt, void *unused)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct task_struct___exits *locks = (const void *)task;
	__u32 lock = 0;

	bpf_probe_read_kernel(&lock, sizeof(lock), &locks->alloc_lock);
	return !lock || task->signal->oom_mm;
}

/*
 * The OOM killer marks its victim just after it has sent the signal, and holds the victim's lock
 * for both. Waiting costs nothing, because the kernel's next step is to take that lock.
 */
static __always_inline bool is_oom_victim(const struct task_struct *task)
{
	bpf_loop(MARK_ATTEMPTS, wait_for_mark, NULL, 0);
	return task->signal->oom_mm != NULL;
}
