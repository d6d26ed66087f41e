/* SPDX-License-Identifier: MIT */
/* Reads the counters at each sample, and stores their deltas in the rings. */
#pragma once

#include "store/ring.h"

#define MAX_ERRNO 4095

#define for_each_counter(i) for (__u32 i = 0; i < settings.layout.counters; i++)

static __always_inline bool has_counters(void)
{
	return settings.layout.counters != 0;
}

static __always_inline bool counter_is_scaled(__u32 counter)
{
	return settings.scaled && settings.scaled >> counter & 1;
}

static __always_inline bool counter_read(__u32 bank, __u32 counter, struct reading *reading)
{
	__u32 index = bank * settings.layout.counters + counter;

	if (counter_is_scaled(counter))
		return !bpf_perf_event_read_value(&counters, index, (void *)reading,
						  sizeof(*reading));
	/*
	 * This counter is never multiplexed: it needs no hardware counter, or the loader has pinned
	 * it. A pinned counter that is off the PMU gives -EBUSY.
	 */
	*reading = (struct reading){ .value = bpf_perf_event_read(&counters, index) };
	return reading->value < (__u64)-MAX_ERRNO;
}

/* user is the index of a sampled event, or layout.events for the accounting. */
static __always_inline struct baseline *baseline_of(__u32 bank, __u32 user, __u32 counter)
{
	const __u32 users = settings.layout.events + 1;

	return array_at(&baselines, (bank * users + user) * settings.layout.counters + counter);
}

__global int counter_take_delta(struct sample *sample, __u32 counter)
{
	struct baseline *before;
	struct reading now;
	__u64 *delta;
	bool valid;

	if (!sample)
		return 0;
	before = baseline_of(sample->bank, sample->event, counter);
	delta = &sample->deltas.deltas[bounded(counter, PERFPIN_MAX_COUNTERS)];
	valid = counter_read(sample->bank, counter, &now);
	*delta = PERFPIN_NOT_MEASURED;
	if (!before)
		return 0;
	if (valid && before->valid)
		*delta = scaled_delta(&before->reading, &now);
	*before = (struct baseline){ .reading = now, .valid = valid };
	return 0;
}

/* A sample outside the scope reads no counter, and only notes that another task has run. */
static __always_inline void counters_skip(struct scratch *s)
{
	if (has_counters())
		event_state(s)->task = 0;
}

/*
 * Fills s->sample.deltas. Each event has its own baselines, so that the deltas in each profile
 * cover all of the time.
 */
static __always_inline void counters_sample(struct scratch *s, const struct task_struct *task)
{
	struct event_state *state = event_state(s);
	__u64 now_ns, switches;

	if (!has_counters())
		return;
	now_ns = bpf_ktime_get_ns();
	switches = task->nvcsw + task->nivcsw;
	s->sample.deltas.interval = (now_ns - state->counted_ns) << PERFPIN_MARK_BITS;
	/* A task that has not been switched out since has had this CPU to itself. */
	if (!state->counted_ns)
		s->sample.deltas.interval = PERFPIN_MARK_RESTART;
	else if (state->task != (__u64)task || state->task_start_ns != task->start_time ||
		 state->task_switches != switches)
		s->sample.deltas.interval |= PERFPIN_MARK_OTHER_TASK;
	state->counted_ns = now_ns;
	state->task = (__u64)task;
	state->task_start_ns = task->start_time;
	state->task_switches = switches;
	for_each_counter(i)
		counter_take_delta(&s->sample, i);
}

static __always_inline __u32 tallies_size(void)
{
	return has_counters() ? offsetof(struct perfpin_count_tallies, tallies) +
					settings.layout.counters * sizeof(struct perfpin_tally) :
				0;
}

static __always_inline bool deltas_are_charged(const struct sample *sample)
{
	return !(sample->deltas.interval & ((1 << PERFPIN_MARK_BITS) - 1));
}

/* This is branchless, because the verifier would explore both ways for every counter. */
static __always_inline struct perfpin_tally tally_of(const struct sample *sample, __u32 counter)
{
	__u64 delta = sample->deltas.deltas[counter], wanted = delta / PERFPIN_NOT_MEASURED - 1;

	barrier_var(wanted);
	return (struct perfpin_tally){
		.sum = delta & wanted,
		.ns = sample->deltas.interval >> PERFPIN_MARK_BITS & wanted,
	};
}

static __always_inline void tallies_draft(struct scratch *s)
{
	struct perfpin_count_tallies *tallies = &s->builder.draft.tallies;

	/* Only the monitor's counters are written, because a runtime's link may follow them. */
	tallies->charged = deltas_are_charged(&s->sample);
	for_each_counter(i)
		tallies->tallies[i] = (struct perfpin_tally){};
	if (tallies->charged)
		for_each_counter(i)
			tallies->tallies[i] = tally_of(&s->sample, i);
}

/* position is that of a struct perfpin_count_tallies. */
static __always_inline void tallies_add(const struct sample *sample, struct perfpin_block *block,
					__u64 position)
{
	if (!deltas_are_charged(sample))
		return;
	*block_word(block, position, 0) += 1;
	for_each_counter(i) {
		struct perfpin_tally tally = tally_of(sample, i);

		*block_word(block, position, 1 + 2 * i) += tally.sum;
		*block_word(block, position, 2 + 2 * i) += tally.ns;
	}
}

/* slot is the sample's index in the whole samples map. */
__global int deltas_store(const struct sample *sample, __u32 slot)
{
	const __u32 words = 1 + settings.layout.counters;

	for (__u32 i = 0; sample && i < words; i++) {
		__u64 *word = array_at(&deltas, slot * words + i);

		if (!word)
			break;
		*word = ((const __u64 *)&sample->deltas)[i];
	}
	return 0;
}
