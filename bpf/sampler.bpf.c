// SPDX-License-Identifier: MIT
/* The programs on each CPU's perf events. */
#include "filter.h"
#include "pulse.h"
#include "store.h"
#include "unwind.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Both return 0: the events have no buffer, so the kernel has nothing more to do. */

SEC("perf_event")
int perfpin_sample(struct bpf_perf_event_data *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx), generation = COOKIE_GENERATION(cookie);
	struct perfpin_health *account = array_at(&health, COOKIE_BANK(cookie));
	struct writer *writer = array_at(&writers, COOKIE_BANK(cookie));
	struct scratch *s = array_at(&scratch, COOKIE_BANK(cookie));
	struct task_struct *task = bpf_get_current_task_btf();
	const struct control *commit = array_at(&control, 0);
	int verdict;

	if (!account || !writer || !s || !commit)
		return 0;
	if (!generation_takes_sample(commit, writer, generation))
		return 0;
	account->seen++;
	pulse_sample(ctx, commit, &writer->pulse, account, generation);

	verdict = filter_sample(ctx, s, task);
	if (verdict == VERDICT_REJECTED) {
		account->filtered++;
		return 0;
	}
	if (verdict != VERDICT_SELECTED) {
		account->dropped.cgroup_unreadable++;
		return 0;
	}

	s->bank = COOKIE_BANK(cookie);
	s->time_ns = bpf_ktime_get_boot_ns();
	s->horizon = ring_horizon(writer);
	unwind_kernel(ctx, &s->kernel);
	unwind_user(ctx, s, task);
	store_sample(s, writer, account, task, ctx->sample_period);
	return 0;
}

/* A link looks the same after its CPU has been offline, but its event never fires again. */
SEC("perf_event")
int perfpin_beat(struct bpf_perf_event_data *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx), generation = COOKIE_GENERATION(cookie);
	struct perfpin_health *account = array_at(&health, COOKIE_BANK(cookie));
	struct writer *writer = array_at(&writers, COOKIE_BANK(cookie));
	const struct control *commit = array_at(&control, 0);

	if (account && writer && commit && generation == commit->generation)
		pulse_beat(commit, &writer->pulse, account, generation);
	return 0;
}
