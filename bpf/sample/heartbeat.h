/* SPDX-License-Identifier: MIT */
/* The heartbeat's estimate of the samples that the kernel did not deliver, and of throttling. */
#pragma once

#include "core/state.h"
#include "perf.h"

#define TIMED_BEATS 16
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

/*
 * The kernel throttles an event that has had too many samples since the CPU's last tick. An idle
 * CPU stops its tick, so there any rate is throttled in the end, until the CPU has work again.
 * The rate is the cause only if those samples came within the length of one tick.
 */
static __always_inline void heartbeat_time_sample(struct sample *sample, struct event_state *state)
{
	const struct perf_event___throttle *event = (void *)state->event;
	__u64 now_ns = bpf_ktime_get_ns(), elapsed_ns = now_ns - state->sampled_ns;
	__u64 tick = BPF_CORE_READ(event, hw.interrupts_seq);

	/*
	 * The kernel gives a throttled clock's samples their nominal period, which loses the rest.
	 */
	if (state->over_limit && event_settings(sample)->is_clock &&
	    event_settings(sample)->audited_period &&
	    elapsed_ns < sample->period + LONGEST_THROTTLE_NS)
		sample->period = elapsed_ns;
	state->sampled_ns = now_ns;
	if (tick != state->tick)
		state->tick_began_ns = now_ns;
	state->tick = tick;
	if (BPF_CORE_READ(event, hw.interrupts) == MAX_INTERRUPTS)
		state->over_limit = now_ns - state->tick_began_ns <= settings.tick_ns;
}

/* Called for each sample of a perf event, whether or not it is wanted. */
static __always_inline void heartbeat_sample(struct bpf_perf_event_data *ctx, struct scratch *s)
{
	const struct bpf_perf_event_data_kern *kernel_ctx = (void *)ctx;
	struct event_state *state = event_state(s);

	if (unlikely(state->timed_beats))
		heartbeat_time_sample(&s->sample, state);
	if (likely(state->event)) {
		state->accounted++;
		return;
	}
	state->event = (__u64)BPF_CORE_READ(kernel_ctx, event);
	state->first_count = heartbeat_count(s, state);
}

/*
 * Adds what s->sample.event has missed to the account. Returns whether it is throttled because of
 * its rate.
 */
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
	if (!state->timed_beats)
		state->over_limit = false;
	if (throttled)
		state->timed_beats = TIMED_BEATS;
	else if (state->timed_beats)
		state->timed_beats--;
	throttled = throttled && state->over_limit;
	period = event_settings(&s->sample)->audited_period;
	if (!period)
		return throttled;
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
