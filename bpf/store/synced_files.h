/* SPDX-License-Identifier: MIT */
/* Keeps a running file's id when its ctime changes and its contents do not. */
#pragma once

#include "core/executable.h"
#include "core/file_id.h"

#include "shared/synced_files.h"

/* How many generations of forks are followed: a master, its workers, and their helpers. */
#define MAX_FORKS 3

array_map(synced_files, struct synced_file_set, BPF_F_MMAPABLE);

static __always_inline struct synced_file *synced_file_find(const struct perfpin_file_id *id)
{
	__u64 key = synced_file_key(id), way = 0;
	struct synced_file_set *set =
		array_at(&synced_files, synced_file_set_of(key, settings.layout.pool_words));

	if (!set)
		return NULL;
#pragma nounroll
	for (__u32 i = 1; i < SYNCED_FILE_WAYS; i++)
		way += i * is_equal(set->keys[i], key);
	way = bounded(way, SYNCED_FILE_WAYS);
	return set->keys[way] == key ? &set->files[way] : NULL;
}

/* The current process and the ancestors that it was forked from, with no exec in between. */
struct lineage {
	__u64 oldest;	       /* its process_key() */
	__u64 oldest_start_ns; /* and when it started */
	__u64 is_recorded;     /* whether the synced file names any of them */
};

static __always_inline struct lineage read_lineage(const struct synced_file *synced)
{
	const struct task_struct *task = sampled_task();
	const struct file *executable = BPF_CORE_READ(task, mm, exe_file);
	struct lineage lineage = {};

	/* Each exec opens the file anew, so only a fork shares its struct file. */
#pragma nounroll
	for (int i = 0; i <= MAX_FORKS && BPF_CORE_READ(task, mm, exe_file) == executable; i++) {
		const struct task_struct___parent *child = (const void *)task;

		lineage.oldest_start_ns = BPF_CORE_READ(task, group_leader, start_boottime);
		lineage.oldest = process_key(BPF_CORE_READ(task, tgid), lineage.oldest_start_ns);
		lineage.is_recorded |= is_equal(lineage.oldest, synced->synced_process) |
				       is_equal(lineage.oldest, synced->sampled_process);
		task = BPF_CORE_READ(child, real_parent);
	}
	return lineage;
}

/*
 * Called when the file has a new ctime, or a new process. Returns whether the contents are still
 * those that were indexed, and if so updates the entry. The size and mtime are known to be the
 * same, so what is left to rule out is a write after which the mtime was put back.
 */
__global int synced_file_refresh(struct synced_file *synced, __s64 ctime_ns,
				 const struct lookup *mapping)
{
	struct lineage lineage;
	__u64 attributes;

	if (!synced || !mapping)
		return false;
	attributes = read_file_attributes((void *)mapping->file);
	lineage = read_lineage(synced);
	if (ctime_ns != synced->latest_ctime_ns) {
		/* The kernel refuses to write to a file while a process executes it. */
		bool was_locked = lineage.is_recorded && lookup_is_executable(mapping);
		/* Something else changed the ctime, and this process is older than the change. */
		bool is_explained = synced->attributes && synced->attributes != attributes &&
				    lineage.oldest_start_ns <= synced->seen_ns;

		if (!was_locked && !is_explained)
			return false;
		synced->latest_ctime_ns = ctime_ns;
	}
	synced->attributes = attributes;
	synced->seen_ns = bpf_ktime_get_boot_ns();
	synced->sampled_process = lineage.oldest;
	return true;
}

/*
 * Gives the id the ctime under which the mapping's file was indexed, if its contents are the same.
 * Returns whether they are.
 */
__global int keep_file_id(struct perfpin_file_id *id, const struct lookup *mapping)
{
	struct synced_file *synced;

	if (!id || !mapping || !(synced = synced_file_find(id)))
		return false;
	if (unlikely(id->ctime_ns != synced->latest_ctime_ns || !synced->attributes ||
		     read_field(sampled_task(), group_leader, start_boottime) > synced->seen_ns) &&
	    !synced_file_refresh(synced, id->ctime_ns, mapping))
		return false;
	id->ctime_ns = synced->ctime_ns;
	return true;
}
