/* SPDX-License-Identifier: MIT */
/* Wakes the agent, if there is one, when it has work. A lost notice only delays that work. */
#pragma once

#include "store/ring.h"

/* A CPU sends at most one notice in this time, with all that is pending. */
#define NOTICE_BATCH_NS (NSEC_PER_SEC / 500)

static __always_inline void notify(void *ctx, __u32 notice)
{
	bpf_perf_event_output(ctx, &notices, BPF_F_CURRENT_CPU, &notice, sizeof(notice));
}

static __always_inline void notices_flush(void *ctx, struct cpu_state *cpu, __u64 now_ns)
{
	if (likely(!cpu->notices) || now_ns - cpu->noticed_ns < NOTICE_BATCH_NS)
		return;
	notify(ctx, cpu->notices);
	cpu->notices = 0;
	cpu->noticed_ns = now_ns;
}

static __always_inline void notices_after_sample(void *ctx, struct scratch *s,
						 const struct writer *writer)
{
	if (unlikely(writer->samples_head >= s->cpu.samples_due ||
		     writer->profile_head >= s->cpu.profile_due)) {
		s->cpu.notices |= s->cpu.samples_due ? NOTICE_RING : 0;
		s->cpu.samples_due = writer->samples_head + settings.layout.sample_slots / 2;
		s->cpu.profile_due = writer->profile_head +
				     (profile_size() - profile_size() / PERFPIN_REUSE_DIVISOR) / 2;
	}
	notices_flush(ctx, &s->cpu, s->sample.time_ns);
}

static __always_inline void notices_after_beat(void *ctx, struct cpu_state *cpu, __u64 now_ns)
{
	if (cpu->beat_window != now_ns / settings.window_ns)
		cpu->notices |= NOTICE_WINDOW;
	cpu->beat_window = now_ns / settings.window_ns;
	notices_flush(ctx, cpu, now_ns);
}
