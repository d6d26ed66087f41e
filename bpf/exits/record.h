/* SPDX-License-Identifier: MIT */
/*
 * Storing an exit. All that its repeats share is one record, which they update in place, so a storm
 * of them overwrites nothing but the samples ring.
 */
#pragma once

#include "exits/save.h"

#define EXIT_KEY_WORDS RECORD_WORD(finished)
#define PROCESS_WORDS  (sizeof(struct perfpin_exit_process) / 8)

/* A cgroup of a v1 hierarchy can have the id of another one of v2. */
#define LIMIT_CGROUP_TAG (1ULL << 63)

/* Returns the ref of the cgroup whose limit was reached, or 0. */
static __always_inline __u64 intern_oom_cgroup(struct scratch *s, const struct writer *writer,
					       const struct exit_state *exit)
{
	const struct cgroup *cgroup = (const void *)exit->oom_cgroup;
	const __u64 own = s->sample.cgroup, own_id = s->sample.cgroup_id;
	__u64 position;

	if (!cgroup || BPF_CORE_READ(cgroup, kn, id) != exit->oom_cgroup_id)
		return 0;
	s->sample.cgroup = exit->oom_cgroup;
	s->sample.cgroup_id = exit->oom_cgroup_id | LIMIT_CGROUP_TAG;
	position = intern_cgroup(s, writer);
	s->sample.cgroup = own;
	s->sample.cgroup_id = own_id;
	return ring_ref(position);
}

static __always_inline bool has_jit_frame(const __u64 *frames, __u32 capacity, __u32 count)
{
	for (__u32 i = 0; i < capacity && i < count; i++)
		if (frames[i] >> PERFPIN_FRAME_KIND_SHIFT == PERFPIN_FRAME_ANON)
			return true;
	return false;
}

/* A JIT's frames are named by their process's id. Only the frames that are stored matter. */
__global int stack_needs_pid(const struct scratch *s)
{
	if (!s)
		return true;
	if (has_deep_stack(s))
		return has_jit_frame(s->deep.frames, ARRAY_SIZE(s->deep.frames), s->deep.walked);
	return has_jit_frame(s->sample.user.frames, PERFPIN_MAX_DEPTH, s->sample.user.depth);
}

/* Returns the ref of the process's executable, or 0. */
static __always_inline __u32 intern_executable(struct scratch *s)
{
	lookup_executable(&s->unwinder.lookup);
	intern_file(s);
	return ring_ref(s->builder.file_position);
}

/*
 * Leaves the position of a process record in known->position, or 0. It has the main thread's name,
 * and unless with_pid is set, no pid or start time, so that the repeats share it.
 */
__global int intern_program(struct scratch *s, struct known_process *known, __u32 executable,
			    __u32 with_pid)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;
	struct perfpin_process_record *process;
	const struct writer *writer;
	__u64 cgroup;

	if (!s || !known || !(writer = array_at(&writers, s->sample.bank)))
		return false;
	known->position = 0;
	cgroup = intern_cgroup(s, writer);
	if (!cgroup)
		return false;
	draft_process(&s->builder, leader, cgroup);
	process = &s->builder.draft.process;
	process->executable = executable;
	if (!with_pid) {
		process->pid = 0;
		process->start_ns = 0;
	}
	known->position = ring_intern(&s->sample, writer, &s->builder.draft, sizeof(*process) / 8);
	return known->position != 0;
}

/* Interns the sample's stacks in a count record. Returns its ref, or 0. */
__global __u32 intern_stacks(struct scratch *s, __u64 process)
{
	const struct writer *writer;

	if (!s || !(writer = array_at(&writers, s->sample.bank)))
		return 0;
	return ring_ref(count_sample(s, writer, process));
}

/* Finds or appends the exit's record, and leaves its position and number in the latest process. */
__global int intern_exit(struct scratch *s, struct exit_state *exit)
{
	struct perfpin_exit_process *process;
	const struct writer *writer;
	struct perfpin_block *block;
	__u64 hash;

	if (!s || !exit || !(writer = array_at(&writers, s->sample.bank)))
		return false;
	process = &exit->record.latest;
	hash = key_hash((const __u64 *)&exit->record, EXIT_KEY_WORDS);
	process->record =
		ring_find(&s->sample, writer, (const __u64 *)&exit->record, EXIT_KEY_WORDS, hash);
	if (process->record) {
		block = ring_block(&s->sample, writer, process->record);
		if (block)
			process->number =
				*block_word(block, process->record, RECORD_WORD(latest.number)) + 1;
		return block != NULL;
	}
	process->number = 1;
	exit->record.first_ns = process->time_ns;
	*(struct perfpin_exit_record *)s->builder.draft.words = exit->record;
	process->record = ring_store(&s->sample, writer, &s->builder.draft, hash);
	return process->record != 0;
}

/*
 * The samples ring comes first. A reader that sees the record's copy half written then also finds
 * the process in that ring, and takes it from there.
 */
__global int publish_exit(struct scratch *s, const struct exit_state *exit)
{
	const struct perfpin_exit_process *process;
	struct perfpin_health *account;
	struct perfpin_block *block;
	struct writer *writer;

	if (!s || !exit || !(writer = array_at(&writers, s->sample.bank)) ||
	    !(account = array_at(&health, s->sample.bank)))
		return false;
	process = &exit->record.latest;
	block = ring_block(&s->sample, writer, process->record);
	if (!block)
		return false;
	for (__u32 half = 0; half < 2; half++) {
		const __u32 ring = half * settings.layout.banks + s->sample.bank;
		struct perfpin_sample *slot =
			array_at(&samples,
				 ring * settings.layout.sample_slots + writer->samples_slot);

		if (slot)
			*slot = ((const struct perfpin_sample *)process)[half];
	}
	recorder_publish(writer, account);
	for (__u32 i = 0; i < PROCESS_WORDS; i++)
		*block_word(block, process->record, RECORD_WORD(latest) + i) =
			((const __u64 *)process)[i];
	account->sampled_ns = process->time_ns;
	account->stored_by_event[bounded(exit->record.cause.kind, PERFPIN_MAX_EVENTS)]++;
	account->user_stack_ends[bounded(user_stack_end(s), PERFPIN_END_SLOTS)]++;
	return true;
}

/* Stores the list of the saved stack's files, which is in the sample's user stack, for `sync`. */
static __always_inline void ask_for_tables(struct scratch *s, const struct writer *writer,
					   __u64 record, __u64 process)
{
	struct perfpin_block *block;
	__u32 ref;

	s->sample.user.end = PERFPIN_END_WAITING;
	s->sample.runtime = RUNTIME_NONE;
	s->cpu.notices |= NOTICE_BINARY;
	ref = intern_stacks(s, process);
	block = ring_block(&s->sample, writer, record);
	if (ref && block)
		*block_word(block, record, RECORD_WORD(mappings)) =
			writer->profile_head - (ring_ref(writer->profile_head) - ref) * 8ULL;
}

/* Stores the exit with the sample's user stack. Returns false if it is dropped. */
static __always_inline bool store_exit(struct scratch *s, const struct writer *writer,
				       struct exit_state *exit, struct known_process *known)
{
	__u32 stacks;

	exit->record.oom_cgroup = intern_oom_cgroup(s, writer, exit);
	if (!intern_program(s, known, exit->executable, stack_needs_pid(s)))
		return false;
	stacks = intern_stacks(s, known->position);
	*(__u64 *)&exit->record.header =
		record_header(PERFPIN_RECORD_EXIT, sizeof(exit->record), stacks);
	if (!stacks || !intern_exit(s, exit) || !publish_exit(s, exit))
		return false;
	if (exit->is_saved && exit->record.latest.number == 1) {
		keep_saved_stack(s, exit->record.latest.record, known->position);
		ask_for_tables(s, writer, exit->record.latest.record, known->position);
	}
	return true;
}
