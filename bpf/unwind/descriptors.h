/* SPDX-License-Identifier: MIT */
/*
 * Finds the runtime that a frame belongs to. runtime_of_mapping() and runtime_of_jit() return an
 * enum runtime_kind, and leave the descriptor and its file's load bias in the unwinder's runtime.
 */
#pragma once

#include "unwind/mappings.h"

/* A lookup takes under a microsecond. A longer search goes on at the process's next sample. */
#define MAPPINGS_PER_SEARCH 192

/* The search starts with the executable, which has no fixed place among the libraries. */
#define SEARCH_EXECUTABLE (~0ULL)

/*
 * These are constants, so the verifier skips the code of a runtime that is off. Unless
 * has_tables(), the loader turns all off.
 */
static __always_inline bool any_runtime_is_on(void)
{
	return settings.runtimes;
}

static __always_inline bool runtime_is_on(enum runtime_kind kind)
{
	return settings.runtimes & RUNTIME_BIT(kind);
}

static __always_inline bool is_anonymous(const struct mapping *mapping)
{
	return (mapping->start + mapping->to_frame) >> PERFPIN_FRAME_KIND_SHIFT ==
	       PERFPIN_FRAME_ANON;
}

static __always_inline bool copy_descriptor(struct runtime *runtime,
					    const struct unwind_table *table)
{
	const __u32 end = table->start + table->words;
	const __u64 *first = array_at(&pool, end - RUNTIME_WORDS);

	runtime->serial = 0;
	/* The verifier allows loads from one element only, but an array's elements are adjacent. */
	if (!first || end > settings.layout.pool_words ||
	    bpf_probe_read_kernel(&runtime->descriptor, sizeof(runtime->descriptor), first) ||
	    runtime->descriptor.magic != RUNTIME_MAGIC)
		return false;
	runtime->serial = table->serial;
	return true;
}

/* Returns RUNTIME_NONE if the mapping's runtime is turned off. */
__global int runtime_load(struct runtime *runtime, const struct runtime_mapping *mapping)
{
	if (!any_runtime_is_on() || !runtime || !mapping || !mapping->table.serial)
		return RUNTIME_NONE;
	if (runtime->serial != mapping->table.serial && !copy_descriptor(runtime, &mapping->table))
		return RUNTIME_NONE;
	if (!(settings.runtimes >> bounded(runtime->descriptor.kind, 32) & 1))
		return RUNTIME_NONE;
	for (int i = 0; i < RUNTIME_SEGMENTS; i++) {
		const struct code_segment *code = &runtime->descriptor.code[i];

		if (code->offset < mapping->offset + mapping->size &&
		    mapping->offset < code->offset + code->size) {
			runtime->load_bias =
				mapping->start - mapping->offset + code->offset - code->address;
			return runtime->descriptor.kind;
		}
	}
	return RUNTIME_NONE;
}

/* This changes with the process, with its program, and when `sync` loads or evicts a table. */
static __always_inline __u64 jit_process_key(const struct mapping_cache *cached)
{
	__u64 key = cached->process_start_ns;

	key = key * HASH_MULTIPLIER + cached->mm;
	key = key * HASH_MULTIPLIER + cached->exec_id;
	return key * HASH_MULTIPLIER + cached->catalog_serial;
}

/* For a frame whose table has a runtime. */
__global int runtime_of_mapping(struct scratch *s)
{
	struct runtime_mapping *found;
	const struct mapping *mapping;
	struct known_process *known;
	int kind;

	if (!any_runtime_is_on() || !s || !(known = known_process(&s->sample)))
		return RUNTIME_NONE;
	mapping = &s->unwinder.walk.mapping;
	found = &s->unwinder.runtime_mapping;
	found->start = mapping->start;
	found->offset = (mapping->start + mapping->to_frame) % MAX_FILE_OFFSET;
	found->size = mapping->size;
	found->table = mapping->table;
	kind = runtime_load(&s->unwinder.runtime, found);
	if (kind && s->unwinder.runtime.descriptor.has_jit) {
		known->jit.process = jit_process_key(&known->mappings);
		known->jit.next = 0;
		known->jit.mapping = *found;
	}
	return kind;
}

/* Looks at one mapping, on the way down from the stack. Returns whether to go on. */
__global int jit_search_step(struct scratch *s, struct known_jit *jit)
{
	const struct task_struct *task = sampled_task();
	struct runtime_mapping *found;
	struct perfpin_file_id *id;
	const struct file *file;
	struct lookup *l;
	int result;

	if (!any_runtime_is_on() || !s || !jit || !jit->next)
		return false;
	l = &s->unwinder.lookup;
	result = lookup_checked(l, jit->next == SEARCH_EXECUTABLE ?
					   BPF_CORE_READ(task, mm, start_code) :
					   jit->next);
	if (result == LOOKUP_BUSY)
		return false;
	if (jit->next == SEARCH_EXECUTABLE)
		jit->next = BPF_CORE_READ(task, mm, start_stack);
	else
		jit->next = l->first ? l->first - 1 : 0;
	if (result != LOOKUP_FOUND || !l->file)
		return true;

	file = (void *)l->file;
	id = &s->builder.draft.file.id;
	found = &s->unwinder.runtime_mapping;
	read_file_id(id, BPF_CORE_READ(file, f_inode));
	keep_file_id(id, l);
	table_find(id, &found->table);
	found->start = l->start;
	found->offset = l->page_offset << settings.page_shift;
	found->size = l->end - l->start;
	if (!table_has_runtime(&found->table) || !runtime_load(&s->unwinder.runtime, found) ||
	    !s->unwinder.runtime.descriptor.has_jit)
		return true;
	jit->mapping = *found;
	jit->next = 0;
	return false;
}

/*
 * For a frame in anonymous memory. Nothing leads from there to the runtime's file, so each CPU
 * searches the process's mappings once. The libraries that were loaded first are nearest the stack.
 */
__global int runtime_of_jit(struct scratch *s)
{
	struct known_process *known;
	struct known_jit *jit;

	if (!any_runtime_is_on() || !s || !(known = known_process(&s->sample)))
		return RUNTIME_NONE;
	jit = &known->jit;
	if (jit->process != jit_process_key(&known->mappings)) {
		jit->process = jit_process_key(&known->mappings);
		jit->next = settings.use_find_vma ? 0 : SEARCH_EXECUTABLE;
		jit->mapping.table.serial = 0;
	}
	if (unlikely(jit->next) && jit->searched_ns != s->sample.time_ns) {
		jit->searched_ns = s->sample.time_ns;
		for (__u32 i = 0; i < MAPPINGS_PER_SEARCH && jit_search_step(s, jit); i++)
			;
	}
	return runtime_load(&s->unwinder.runtime, &jit->mapping);
}
