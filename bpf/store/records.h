/* SPDX-License-Identifier: MIT */
/* Storing an unwound sample: the records of its cgroup, process and callers, its count, and itself.
 */
#pragma once

#include "store/callers.h"
#include "store/counters.h"
#include "store/details.h"
#include "store/files.h"
#include "store/labels.h"
#include "store/runtime_stacks.h"

#define CGROUP_KEY_WORDS  (offsetof(struct perfpin_cgroup_record, path) / 8)
#define PROCESS_KEY_WORDS (offsetof(struct perfpin_process_record, executable) / 8)
#define COUNT_KEY_WORDS	  (offsetof(struct perfpin_count_record, count) / 8)

__global int draft_cgroup_path(struct scratch *s)
{
	if (!s || path_of_cgroup(&s->builder, s->sample.cgroup))
		return -1;
	path_to_draft(&s->builder, CGROUP_KEY_WORDS);
	return 0;
}

static __always_inline __u64 intern_cgroup(struct scratch *s, const struct writer *writer)
{
	__u64 hash, position;

	s->builder.draft.words[0] = record_header(PERFPIN_RECORD_CGROUP, 0, 0);
	s->builder.draft.cgroup.id = s->sample.cgroup_id;
	hash = key_hash(s->builder.draft.words, CGROUP_KEY_WORDS);
	position = ring_find(&s->sample, writer, s->builder.draft.words, CGROUP_KEY_WORDS, hash);
	if (likely(position))
		return position;
	return draft_cgroup_path(s) ? 0 : ring_store(&s->sample, writer, &s->builder.draft, hash);
}

static __always_inline void draft_process(struct builder *builder, const struct task_struct *task,
					  __u64 cgroup)
{
	struct perfpin_process_record *process = &builder->draft.process;
	const __u64 *comm = (const __u64 *)task->comm;

	builder->draft.words[0] =
		record_header(PERFPIN_RECORD_PROCESS, sizeof(*process), ring_ref(cgroup));
	process->start_ns = read_field(task, group_leader, start_boottime);
	process->pid = read_field(task, tgid);
	process->reserved = 0;
	/* The kernel pads comm with zeros. */
	((__u64 *)process->comm)[0] = read_kernel(comm[0]);
	((__u64 *)process->comm)[1] = read_kernel(comm[1]);
}

static __always_inline __u64 intern_process(struct scratch *s, const struct writer *writer,
					    const struct task_struct *task, __u64 cgroup)
{
	__u64 hash, position;

	draft_process(&s->builder, task, cgroup);
	hash = key_hash(s->builder.draft.words, PROCESS_KEY_WORDS);
	position = ring_find(&s->sample, writer, s->builder.draft.words, PROCESS_KEY_WORDS, hash);
	if (likely(position))
		return position;

	/* If stacks break off in a library, only this record tells `sync` about the executable. */
	lookup_executable(&s->unwinder.lookup);
	intern_file(s);
	draft_process(&s->builder, task, cgroup);
	s->builder.draft.process.executable = ring_ref(s->builder.file_position);
	return ring_store(&s->sample, writer, &s->builder.draft, hash);
}

/* Leaves the position of the process's record in *known, or 0. Returns whether the cgroup has one. */
__global int process_load(struct scratch *s, struct known_process *known)
{
	const struct writer *writer;
	__u64 cgroup;

	if (!s || !known || !(writer = array_at(&writers, s->sample.bank)))
		return false;
	cgroup = intern_cgroup(s, writer);
	if (!cgroup)
		return false;
	known->position = intern_process(s, writer, sampled_task(), cgroup);
	known->oldest = MIN(known->position, cgroup);
	known->cgroup_id = s->sample.cgroup_id;
	/* Take these from the record, because another thread can rename this one meanwhile. */
	known->start_ns = s->builder.draft.process.start_ns;
	known->pid = s->builder.draft.process.pid;
	__builtin_memcpy(known->comm, (const __u64 *)s->builder.draft.process.comm,
			 sizeof(known->comm));
	return true;
}

static __always_inline bool process_is_known(const struct sample *sample,
					     const struct known_process *known,
					     const struct task_struct *task)
{
	const __u64 *comm = (const __u64 *)task->comm;

	return known->oldest >= sample->horizon &&
	       !((known->cgroup_id ^ sample->cgroup_id) | (known->pid ^ (__u32)task->tgid) |
		 (known->start_ns ^ task->group_leader->start_boottime) |
		 (known->comm[0] ^ comm[0]) | (known->comm[1] ^ comm[1]));
}

/* The record is built where the callers lie, with its header in place of the innermost frame. */
static __always_inline bool store_stack(struct sample *sample, struct stack *stack, __u64 *leaf,
					__u32 *callers)
{
	*leaf = stack->depth ? stack->frames[0] : 0;
	*callers = 0;
	if (stack->depth <= 1)
		return true;
	stack->frames[0] =
		record_header(PERFPIN_RECORD_CALLERS, stack->depth * 8ULL, stack->depth - 1);
	*callers = intern_callers(sample, stack, stack->depth);
	return *callers != 0;
}

static __always_inline bool store_user_stack(struct scratch *s, struct perfpin_count_record *count)
{
	if (!has_deep_stack(s))
		return store_stack(&s->sample, &s->sample.user, &count->user_leaf,
				   &count->user_callers);
	count->user_leaf = s->deep.frames[0];
	count->user_callers = intern_deep_callers(s);
	return count->user_callers != 0;
}

/* For the health counters. A deep stack is too deep only if some of its frames are not kept. */
static __always_inline __u32 user_stack_end(const struct scratch *s)
{
	if (has_deep_stack(s) && !deep_stack_omits_frames(&s->deep))
		return s->deep.end;
	return s->sample.user.end;
}

static __always_inline __u64 current_window(struct scratch *s)
{
	if (unlikely(s->sample.time_ns >= s->cpu.window_end_ns)) {
		s->cpu.window = s->sample.time_ns / settings.window_ns;
		s->cpu.window_end_ns = (s->cpu.window + 1) * settings.window_ns;
	}
	return s->cpu.window;
}

/* Adds the sample to its count record, and returns that record's position. */
static __always_inline __u64 count_sample(struct scratch *s, const struct writer *writer,
					  __u64 process)
{
	struct perfpin_count_record *count = &s->builder.draft.count;
	__u32 size = sizeof(*count) + tallies_size() + DETAILS_SIZE;
	struct perfpin_block *block;
	__u64 hash, position;

	if (!store_stack(&s->sample, &s->sample.kernel, &count->kernel_leaf,
			 &count->kernel_callers) ||
	    !store_user_stack(s, count))
		return 0;
	s->builder.draft.words[0] = record_header(PERFPIN_RECORD_COUNT, size, current_window(s));
	count->process = ring_ref(process);
	count->event = s->sample.event;
	count->kernel_end = s->sample.kernel.end;
	count->user_end = s->sample.user.end;
	count->reserved = has_runtime(s) ? s->runtime.end : 0;

	hash = details_draft(s, key_hash(s->builder.draft.words, COUNT_KEY_WORDS));
	if (has_runtime(s))
		hash = runtime_link_draft(s, hash);
	position = ring_find(&s->sample, writer, s->builder.draft.words, COUNT_KEY_WORDS, hash);
	block = position ? ring_block(&s->sample, writer, position) : NULL;
	if (!block || !details_match(s, block, position) ||
	    (has_runtime(s) && !runtime_link_matches(s, block, position))) {
		count->count = 1;
		count->weight = s->sample.period;
		if (has_counters())
			tallies_draft(s);
		return ring_store(&s->sample, writer, &s->builder.draft, hash);
	}
	*block_word(block, position, COUNT_KEY_WORDS) += 1;
	*block_word(block, position, COUNT_KEY_WORDS + 1) += s->sample.period;
	if (has_counters())
		tallies_add(&s->sample, block, position + sizeof(*count));
	details_add(s, block, position);
	return position;
}

/* Call this before unwinding, with the sample's bank set. */
static __always_inline void sample_begin(struct sample *sample, const struct writer *writer,
					 const struct task_struct *task, __u64 now_ns)
{
	sample->time_ns = now_ns;
	sample->process = sample->bank * settings.known_processes +
			  (task->tgid & (settings.known_processes - 1));
	sample->horizon = ring_horizon(writer);
}

static __always_inline void store_sample(struct scratch *s, struct writer *writer,
					 struct perfpin_health *account,
					 const struct task_struct *task)
{
	struct known_process *known = known_process(&s->sample);
	struct perfpin_sample *sample;
	__u64 process, record;

	if (known && unlikely(!process_is_known(&s->sample, known, task)) &&
	    !process_load(s, known)) {
		account->dropped.cgroup_unreadable++;
		return;
	}
	process = known && known->position ? process_of_sample(s, known) : 0;
	record = process ? count_sample(s, writer, process) : 0;
	sample = recorder_reserve(&s->sample, writer);
	if (!record || !sample) {
		account->dropped.ring_fault++;
		return;
	}

	sample->time_ns = s->sample.time_ns;
	sample->period = s->sample.period;
	sample->record = record;
	sample->pid = task->tgid;
	sample->tid = task->pid;
	details_sample(s, sample);
	if (has_counters())
		deltas_store(&s->sample,
			     s->sample.bank * settings.layout.sample_slots + writer->samples_slot);
	account->sampled_ns = s->sample.time_ns;
	account->stored_by_event[bounded(s->sample.event, PERFPIN_MAX_EVENTS)]++;
	account->user_stack_ends[bounded(user_stack_end(s), PERFPIN_END_SLOTS)]++;
	recorder_publish(writer, account);
}
