/* SPDX-License-Identifier: MIT */
/* The heartbeat's estimate of the samples that the kernel did not deliver, and of throttling. */
#pragma once

#include "core/state.h"

#define WARY_BEATS 16
/* An event is throttled until the next tick, and the slowest is this long. */
#define LONGEST_THROTTLE_NS (NSEC_PER_SEC / 100)

/*
 * Records a gap in which this CPU was not measured. Events that CPU hotplug has stopped never fire
 * again, so a gap can end only when a new generation begins.
 */
static __always_inline void heartbeat_begin(const struct control *commit, struct cpu_state *cpu,
					    struct perfpin_health *account)
{
	__u64 began_ns = commit->meta.committed_ns, alive_ns = commit->meta.started_ns;

	if (likely(cpu->begun))
		return;
	cpu->begun = true;
	if (account->heartbeat_ns > alive_ns)
		alive_ns = account->heartbeat_ns;
	if (account->sampled_ns > alive_ns)
		alive_ns = account->sampled_ns;
	if (began_ns > alive_ns + PERFPIN_SILENCE_NS && began_ns != account->gap_end_ns) {
		account->gap_ns += began_ns - alive_ns;
		account->gap_end_ns = began_ns;
	}
}

static __always_inline __u64 heartbeat_count(const struct scratch *s,
					     const struct event_state *state)
{
	const struct perf_event *event = (void *)state->event;
	__u64 count = 0;

	/* A clock's own count stands still while it is throttled. */
	if (event_settings(&s->sample)->is_clock)
		return bpf_ktime_get_ns();
	bpf_core_read(&count, sizeof(count), &event->count);
	return count;
}

/* The kernel gives a throttled clock's samples their nominal period, and so loses the rest. */
static __always_inline void heartbeat_correct_period(struct sample *sample,
						     struct event_state *state)
{
	__u64 now_ns = bpf_ktime_get_ns(), elapsed_ns = now_ns - state->wary_ns;

	if (state->wary_ns && elapsed_ns < sample->period + LONGEST_THROTTLE_NS)
		sample->period = elapsed_ns;
	state->wary_ns = now_ns;
}

/* Called for each sample of a perf event, whether or not it is wanted. */
static __always_inline void heartbeat_sample(struct bpf_perf_event_data *ctx, struct scratch *s)
{
	const struct bpf_perf_event_data_kern *kernel_ctx = (void *)ctx;
	struct event_state *state = event_state(s);

	if (unlikely(state->wary_beats))
		heartbeat_correct_period(&s->sample, state);
	if (likely(state->event)) {
		state->accounted++;
		return;
	}
	state->event = (__u64)BPF_CORE_READ(kernel_ctx, event);
	state->first_count = heartbeat_count(s, state);
}

/* Adds what s->sample.event has missed to the account. Returns whether it is throttled. */
__global int heartbeat_audit(struct scratch *s, struct perfpin_health *account)
{
	const struct perf_event *event;
	struct event_state *state;
	__u64 period, due;
	bool throttled;

	if (!s || !account)
		return false;
	state = event_state(s);
	event = (void *)state->event;
	if (!event)
		return false;
	throttled = BPF_CORE_READ(event, hw.interrupts) == MAX_INTERRUPTS;
	period = event_settings(&s->sample)->audited_period;
	if (!period)
		return throttled;

	if (throttled && event_settings(&s->sample)->is_clock)
		state->wary_beats = WARY_BEATS;
	else if (state->wary_beats)
		state->wary_beats--;
	due = (heartbeat_count(s, state) - state->first_count) / period;
	/*
	 * Allow for one sample in flight, because this heartbeat may have interrupted its delivery.
	 */
	if (due > state->accounted + 1) {
		account->missed += due - 1 - state->accounted;
		state->accounted = due - 1;
	}
	return throttled;
}

static __always_inline void heartbeat_beat(struct scratch *s, struct perfpin_health *account)
{
	int throttled = 0;

	account->heartbeat_ns = bpf_ktime_get_boot_ns();
	account->heartbeats++;
	for (__u32 i = 0; i < settings.layout.events; i++) {
		s->sample.event = i;
		throttled |= heartbeat_audit(s, account);
	}
	if (throttled) {
		account->throttled_heartbeats++;
		account->throttled_ns = account->heartbeat_ns;
	}
}
