/* SPDX-License-Identifier: MIT */
/*
 * Finds the file that has a process's labels. It need not be on the stack, so each CPU searches the
 * process's mappings: first the executable, and then from the stack down.
 */
#pragma once

#include "store/labels.h"
#include "unwind/descriptors.h"

/*
 * A search that found nothing is repeated when code has been mapped or a table loaded. A JIT maps
 * code all the time, so after this many searches there is at most one a second.
 */
#define EAGER_SEARCHES 16

/* Returns false if the table has no source of labels. */
static __always_inline bool copy_label_source(struct label_source *source,
					      const struct unwind_table *table)
{
	const __u32 end =
		table->start + table->words - (table_has_runtime(table) ? RUNTIME_WORDS : 0);
	const __u64 *first = array_at(&pool, end - RULE_WORDS);

	return table->rows && first && end <= settings.layout.pool_words &&
	       !bpf_probe_read_kernel(source, sizeof(*source), first) &&
	       source->magic == LABEL_SOURCE_MAGIC;
}

/* Looks at one mapping. Returns whether to go on. */
__global int label_search_step(struct scratch *s, struct known_labels *known)
{
	const struct task_struct *task = sampled_task();
	struct unwind_table *table;
	struct perfpin_file_id *id;
	const struct file *file;
	struct lookup *l;
	bool is_first;
	int result;

	if (!labels_are_on() || !s || !known || !known->next)
		return false;
	l = &s->unwinder.lookup;
	is_first = known->next == SEARCH_EXECUTABLE;
	result = lookup_checked(l, is_first ? BPF_CORE_READ(task, mm, start_code) : known->next);
	if (result == LOOKUP_BUSY)
		return false;
	if (is_first)
		known->next = BPF_CORE_READ(task, mm, start_stack);
	else
		known->next = l->first ? l->first - 1 : 0;
	if (result != LOOKUP_FOUND || !l->file)
		return true;

	file = (void *)l->file;
	id = &s->builder.draft.file.id;
	table = &s->unwinder.runtime_mapping.table;
	read_file_id(id, BPF_CORE_READ(file, f_inode));
	keep_file_id(id, l);
	table_find(id, table);
	if (!copy_label_source(&known->source, table))
		return true;
	if (known->source.tls_model != TLS_LOCAL_EXEC)
		known->source.context +=
			(__s64)(l->start - (l->page_offset << settings.page_shift));
	known->library = is_first ? 0 : l->start;
	known->next = 0;
	return false;
}

static __always_inline bool has_label_source(const struct known_labels *known)
{
	return known->source.magic == LABEL_SOURCE_MAGIC;
}

static __always_inline void restart_search_if_due(struct known_process *process, __u64 now_ns)
{
	const struct mm_struct___segments *mm = (void *)sampled_task()->mm;
	const __u32 state = hash_add(process->mappings.catalog_serial, BPF_CORE_READ(mm, exec_vm));
	struct known_labels *known = &process->labels;

	if (known->next || (known->searches && known->state == state))
		return;
	if (known->searches >= EAGER_SEARCHES && now_ns - known->searched_ns < NSEC_PER_SEC)
		return;
	known->next = SEARCH_EXECUTABLE;
	known->state = state;
	known->searched_ns = now_ns;
	known->searches++;
}

/* A library can be unloaded, and its slot must not be read from whatever takes its place. */
static __always_inline void check_library(struct scratch *s, struct known_process *process)
{
	struct known_labels *known = &process->labels;

	if (!known->library ||
	    (process->mappings.reusable && process->mappings.sequence == known->sequence))
		return;
	known->source.magic = 0;
	known->next = known->library;
	known->library = 0;
	label_search_step(s, known);
	/* The search then starts afresh, and notes the mappings as they are without the library. */
	if (!has_label_source(known))
		known->next = known->searches = 0;
}

/* Returns whether the process's source of labels is known. Its mappings must be revalidated. */
__global int find_label_source(struct scratch *s, struct known_process *process)
{
	struct known_labels *known;
	__u64 key;

	if (!labels_are_on() || settings.use_find_vma || !s || !process)
		return false;
	known = &process->labels;
	key = hash_add(hash_add(process->mappings.process_start_ns, process->mappings.mm),
		       process->mappings.exec_id);
	if (known->process != key)
		*known = (struct known_labels){ .process = key };
	check_library(s, process);
	known->sequence = process->mappings.reusable ? process->mappings.sequence : ~0ULL;
	if (has_label_source(known))
		return true;
	restart_search_if_due(process, s->sample.time_ns);
	for (__u32 i = 0; i < MAPPINGS_PER_SEARCH && label_search_step(s, known); i++)
		;
	return has_label_source(known);
}
