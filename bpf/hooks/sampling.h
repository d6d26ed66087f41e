/* SPDX-License-Identifier: MIT */
/* The programs on each CPU's perf events, and on sampled tracepoints. */
#pragma once

#include "cgroup/accounts.h"
#include "cgroup/history.h"
#include "sample/app_labels.h"
#include "sample/filter.h"
#include "sample/heartbeat.h"
#include "sample/nesting.h"
#include "store/notices.h"
#include "store/records.h"
#include "unwind/deep.h"

/* This CPU's entries in the maps. */
struct bank {
	const struct control *commit;
	struct perfpin_health *account;
	struct writer *writer;
	struct scratch *scratch;
};

/* A link's cookie is the index of its event. */
static __always_inline __u32 event_of(void *ctx)
{
	return settings.layout.events > 1 ? bpf_get_attach_cookie(ctx) : 0;
}

static __always_inline bool bank_open(struct bank *bank, __u32 event)
{
	__u32 index = this_bank();

	*bank = (struct bank){
		.commit = array_at(&control, 0),
		.account = array_at(&health, index),
		.writer = array_at(&writers, index),
		.scratch = array_at(&scratch, index),
	};
	if (!bank->commit || !bank->account || !bank->writer || !bank->scratch)
		return false;
	bank->scratch->sample.bank = index;
	bank->scratch->sample.event = event;
	return true;
}

static __always_inline __u64 *handover_word(const struct bank *bank)
{
	return &bank->writer->handover[bounded(bank->scratch->sample.event, PERFPIN_MAX_EVENTS)];
}

static __always_inline int judge_sample(const struct trigger *trigger, struct scratch *s,
					struct task_struct *task)
{
	int verdict = filter_by_scope(s, task);

	if (verdict != VERDICT_SELECTED) {
		counters_skip(s);
		return verdict;
	}
	/*
	 * Read the counters before the filter, or a rejected sample's deltas would go to the next
	 * one.
	 */
	counters_sample(s, task);
	return filter_by_fields(trigger, s, task) ? VERDICT_SELECTED : VERDICT_REJECTED;
}

static __always_inline void take_sample(const struct trigger *trigger, const struct bank *bank)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *s = bank->scratch;
	int verdict;

	bank->account->seen++;
	heartbeat_begin(bank->commit, &s->cpu, bank->account);
	verdict = judge_sample(trigger, s, task);
	if (verdict == VERDICT_REJECTED) {
		bank->account->filtered++;
		return;
	}
	if (verdict != VERDICT_SELECTED) {
		bank->account->dropped.cgroup_unreadable++;
		return;
	}

	sample_begin(&s->sample, bank->writer, task, bpf_ktime_get_boot_ns());
	unwind_kernel(trigger->ctx, trigger->regs, s);
	unwind_user(trigger->regs, s, task);
	unwind_deep_stack(s);
	label_sample(s);
	store_sample(s, bank->writer, bank->account, task);
	notices_after_sample(trigger->ctx, s, bank->writer);
}

/* Returns 0: the event has no buffer, so the kernel has nothing more to do. */
SEC("perf_event")
int perfpin_sample(struct bpf_perf_event_data *ctx)
{
	struct bank bank;

	if (is_nested()) {
		drop_nested_sample(event_of(ctx));
		return 0;
	}
	if (!bank_open(&bank, event_of(ctx)) || !takes_sample(bank.commit, handover_word(&bank)))
		return 0;
	bank.scratch->sample.period = ctx->sample_period;
	heartbeat_sample(ctx, bank.scratch);
	take_sample(&(struct trigger){ .ctx = ctx, .regs = &ctx->regs, .address = &ctx->addr },
		    &bank);
	accounts_after_sample(bank.scratch);
	return 0;
}

static __always_inline void take_hit(void *ctx)
{
	const void *regs = NULL;
	struct scratch *s;
	struct bank bank;

	if (!bank_open(&bank, event_of(ctx)) || !takes_hit(bank.commit, handover_word(&bank)))
		return;
	s = bank.scratch;
	s->sample.period = ++event_state(s)->accounted;
	if (s->sample.period < event_settings(&s->sample)->tracepoint_period)
		return;
	event_state(s)->accounted = 0;

	/*
	 * The context's first word points to the registers, but the verifier forbids loading it
	 * directly.
	 */
	bpf_probe_read_kernel(&regs, sizeof(regs), ctx);
	bpf_probe_read_kernel(&s->sample.regs, sizeof(s->sample.regs), regs);
	take_sample(&(struct trigger){ .ctx = ctx, .regs = &s->sample.regs }, &bank);
}

/*
 * The kernel runs this on every CPU and at every hit, whatever the event was opened for. Returns 1:
 * 0 would hide the hit from everybody else's perf events.
 */
SEC("tracepoint")
int perfpin_trace(void *ctx)
{
	unsigned long flags;

	if (settings.masks_interrupts)
		local_irq_save(&flags);
	/*
	 * A nested hit is ignored, as the kernel does elsewhere: this program or an NMI caused it.
	 */
	if (tracer_enter()) {
		take_hit(ctx);
		tracer_leave();
	}
	if (settings.masks_interrupts)
		local_irq_restore(&flags);
	return 1;
}

/*
 * The heartbeat shows that a CPU's events still fire. After the CPU has been offline they never do
 * again, and their links look unchanged.
 */
SEC("perf_event")
int perfpin_beat(struct bpf_perf_event_data *ctx)
{
	struct bank bank;

	if (is_nested())
		return 0;
	accounts_refresh();
	if (!bank_open(&bank, 0) || settings.generation != committed_generation(bank.commit))
		return 0;
	heartbeat_begin(bank.commit, &bank.scratch->cpu, bank.account);
	heartbeat_beat(bank.scratch, bank.account);
	history_sweep(bank.commit, bank.account->heartbeat_ns);
	notices_after_beat(ctx, &bank.scratch->cpu, bank.account->heartbeat_ns);
	return 0;
}

static long forget_module(__u32 index, const __u64 *name)
{
	struct module_text *text = array_at(&modules, 1 + index);

	if (text && text->name == *name)
		text->size = 0;
	return !text;
}

/*
 * Forgets an unloaded module, because another module or a BPF program may get its addresses. Only
 * the first seven bytes of the name are compared, so a module with a similar name is forgotten too.
 */
SEC("raw_tp/module_free")
int perfpin_unload(__u64 *arguments)
{
	const struct module *module = (void *)arguments[0];
	__u64 name = 0;

	bpf_core_read_str(&name, sizeof(name), &module->name);
	bpf_loop(MAX_MODULES, forget_module, &name, 0);
	return 0;
}
