/* SPDX-License-Identifier: MIT */
/* Which generation runs, and what the heartbeat finds out about samples that never came. */
#pragma once

#include "state.h"

/*
 * While two generations are attached, one occurrence of an event runs both programs, the newer
 * first, and the commit can fall between the two. Going by the commit word alone would then lose
 * that occurrence. So whichever program first sees the new word on a CPU takes the sample.
 */
static __always_inline bool generation_takes_sample(const struct control *commit,
						    struct writer *writer, __u64 generation)
{
	__u64 committed = *(const volatile __u64 *)&commit->generation;
	__u64 previous = writer->generation;

	writer->generation = committed;
	return generation == committed || generation == previous;
}

/* Events that have died never revive, so a gap can only end where a generation begins. */
static __always_inline void pulse_begin(const struct control *commit, struct pulse *pulse,
					struct perfpin_health *account, __u64 generation)
{
	__u64 began_ns = commit->meta.committed_ns, alive_ns = commit->meta.started_ns;

	if (account->heartbeat_ns > alive_ns)
		alive_ns = account->heartbeat_ns;
	if (account->sampled_ns > alive_ns)
		alive_ns = account->sampled_ns;
	if (began_ns > alive_ns + PERFPIN_SILENCE_NS) {
		account->gap_ns += began_ns - alive_ns;
		account->gap_end_ns = began_ns;
	}
	pulse->generation = generation;
	pulse->event = 0;
}

static __always_inline __u64 pulse_count(const struct pulse *pulse)
{
	const struct perf_event *event = (void *)pulse->event;
	__u64 count = 0;

	/* A clock's own count stands still while it is throttled. */
	if (settings.event_is_clock)
		return bpf_ktime_get_ns();
	bpf_core_read(&count, sizeof(count), &event->count);
	return count;
}

/* Called for each sample, after it has been counted as seen. */
static __always_inline void pulse_sample(struct bpf_perf_event_data *ctx,
					 const struct control *commit, struct pulse *pulse,
					 struct perfpin_health *account, __u64 generation)
{
	const struct bpf_perf_event_data_kern *kernel_ctx = (void *)ctx;

	if (unlikely(generation > pulse->generation))
		pulse_begin(commit, pulse, account, generation);
	if (likely(pulse->event) || generation != pulse->generation)
		return;
	pulse->event = (__u64)BPF_CORE_READ(kernel_ctx, event);
	pulse->first_count = pulse_count(pulse);
	pulse->first_accounted = account->seen + account->missed;
}

static __always_inline void pulse_beat(const struct control *commit, struct pulse *pulse,
				       struct perfpin_health *account, __u64 generation)
{
	const struct perf_event *event;
	__u64 due, accounted;

	if (generation > pulse->generation)
		pulse_begin(commit, pulse, account, generation);
	account->heartbeat_ns = bpf_ktime_get_boot_ns();
	account->heartbeats++;

	event = (void *)pulse->event;
	if (!event)
		return;
	if (BPF_CORE_READ(event, hw.interrupts) == MAX_INTERRUPTS) {
		account->throttled_heartbeats++;
		account->throttled_ns = account->heartbeat_ns;
	}
	if (!settings.period)
		return;
	due = (pulse_count(pulse) - pulse->first_count) / settings.period;
	/* One sample can be on its way: this beat may have interrupted its delivery. */
	accounted = account->seen + account->missed - pulse->first_accounted + 1;
	if (due > accounted)
		account->missed += due - accounted;
}
