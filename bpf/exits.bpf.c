// SPDX-License-Identifier: MIT
/* Records each process that ends by a signal or with a status other than 0. */
#include "core/handover.h"
#include "exits/cause.h"
#include "exits/record.h"
#include "sample/filter.h"
#include "store/notices.h"
#include "unwind/deep.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The fields of a filter that an exit does not have. A filter that reads one is not applied. */
#define SAMPLE_FIELDS \
	(1U << FILTER_CPU | 1U << FILTER_MODE | 1U << FILTER_PERIOD | 1U << FILTER_ADDRESS)

/*
 * A tracepoint runs its older program first, so one of two generations sees itself committed. A
 * kprobe runs the newer first, and the commit can fall between the two. So there a generation goes
 * on for a moment after it has been replaced, and the claim keeps an exit from counting twice.
 */
static __always_inline bool is_recording(void)
{
	const struct control *commit = array_at(&control, 0);

	if (!commit)
		return false;
	return committed_generation(commit) == settings.generation ||
	       (exit_settings.uses_kprobe && committed_generation(commit) > settings.generation &&
		bpf_ktime_get_boot_ns() - commit->meta.committed_ns < NSEC_PER_SEC);
}

/* Returns true for the first thread and program to ask for this process. */
static __always_inline bool claim_exit(const struct task_struct *task)
{
	const __u32 pid = task->tgid;
	union exit_page *claims = array_at(&pages, pid / EXIT_PAGE_WORDS % CLAIM_PAGES);
	const __u64 key = signal_key(task, 0);

	return claims &&
	       __sync_lock_test_and_set(&claims->words[bounded(pid, EXIT_PAGE_WORDS)], key) != key;
}

/* Repeats prefer one bank, so that they find their record. A crash takes any bank that is free. */
static __always_inline int lock_bank_for(const struct task_struct *task, __u8 kind)
{
	const __u32 half = settings.layout.banks / 2;
	const __u32 preferred = *(const __u64 *)task->group_leader->comm * HASH_MULTIPLIER >> 48;
	int bank;

	if (kind < PERFPIN_EXIT_CRASH)
		return bank_lock(half, half, preferred);
	bank = bank_lock(0, half, preferred);
	return bank >= 0 ? bank : bank_lock(half, half, preferred);
}

static __always_inline int judge_exit(struct scratch *s, struct task_struct *task)
{
	const int verdict = filter_by_scope(s, task);

	if (verdict != VERDICT_SELECTED || !settings.filter.test_count ||
	    settings.filter.fields_read & SAMPLE_FIELDS)
		return verdict;
	read_fields(&(struct trigger){ .regs = &s->sample.regs }, s, task);
	return run_expression(&s->filter.input) ? VERDICT_SELECTED : VERDICT_REJECTED;
}

/* What is known of an exit before it has a bank. */
struct death {
	struct signal_note note;
	__u32 status;
	__u8 kind;
	bool is_in_handler;
};

/* Fills in the exit's cause and process, and the registers to unwind from. */
__global int describe_exit(struct scratch *s, struct exit_state *exit, const struct death *death)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_struct___parent *child = (const void *)task;
	struct perfpin_exit_cause *cause;

	if (!s || !exit || !death)
		return 0;
	*exit = (struct exit_state){};
	cause = &exit->record.cause;
	cause->kind = death->kind;
	cause->signal = STATUS_SIGNAL(death->status);
	cause->status = STATUS_CODE(death->status);
	cause->dumped_core = STATUS_DUMPED_CORE(death->status);
	cause->is_child =
		BPF_CORE_READ(child, real_parent, cgroups, dfl_cgrp) == task->cgroups->dfl_cgrp;
	__builtin_memcpy((__u64 *)cause->thread, (const __u64 *)task->comm, sizeof(cause->thread));
	describe_signal(exit, &death->note);
	if (!death->is_in_handler || !describe_fault(cause, &s->sample.regs, task))
		read_task_regs(&s->sample.regs, task);

	exit->record.latest.time_ns = s->sample.time_ns;
	exit->record.latest.pid = task->tgid;
	exit->record.latest.tid = task->pid;
	exit->record.latest.start_ns = task->group_leader->start_boottime;
	exit->record.latest.peak_rss_bytes = peak_rss_bytes(task->mm);
	return 0;
}

/* The kernel's own stack is always that of an exit, and tells nothing. */
static __always_inline void clear_stacks(struct sample *sample)
{
	sample->kernel.depth = 0;
	sample->kernel.end = PERFPIN_END_ABSENT;
	sample->user.depth = 0;
	sample->user.end = PERFPIN_END_BROKEN;
	sample->runtime = RUNTIME_NONE;
}

static __always_inline void unwind_exit(struct scratch *s, const struct exit_state *exit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct known_process *known = known_process(&s->sample);

	if (known && exit->record.cause.fault == PERFPIN_FAULT_JUMP) {
		mappings_revalidate(&s->sample, &known->mappings, task);
		step_out_of_bad_call(s, &s->sample.regs);
	}
	unwind_user(&s->sample.regs, s, task);
	unwind_deep_stack(s);
}

/* Returns whether the current thread is to record its process's exit. */
__global int examine_death(struct death *death)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (!death || !task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER) ||
	    !is_recording())
		return false;
	find_signal(&death->note, task, STATUS_SIGNAL(death->status));
	if (!explains_exit(task, death->status, &death->note) || !claim_exit(task))
		return false;
	death->is_in_handler = is_handling(fault_slot(task));
	death->kind = exit_kind(death->status, &death->note, death->is_in_handler, task);
	return true;
}

/* The next program must find the claim, which another process may have replaced meanwhile. */
static __always_inline void end_exit(struct writer *writer)
{
	bank_unlock(writer);
	claim_exit(bpf_get_current_task_btf());
}

static __always_inline void drop_exit(void)
{
	struct perfpin_health *account = array_at(&health, 0);

	if (!account)
		return;
	atomic_add(&account->seen, 1);
	atomic_add(&account->dropped.reserved[PERFPIN_DROP_BANKS_BUSY], 1);
}

/*
 * Returns a locked bank whose state describes the exit, or -1 if there is nothing to store. This is
 * a function of its own so that its stack is free again when the unwinder needs it.
 */
__global int begin_exit(__u32 status)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct death death = { .status = status };
	struct perfpin_health *account;
	struct writer *writer;
	struct scratch *s;
	int bank, verdict;

	if (!examine_death(&death))
		return -1;
	bank = lock_bank_for(task, death.kind);
	if (bank < 0 || !(account = array_at(&health, bank)) ||
	    !(writer = array_at(&writers, bank)) || !(s = array_at(&scratch, bank))) {
		drop_exit();
		return -1;
	}
	bank_begin(s, bank, writer);
	atomic_add(&account->seen, 1);
	verdict = judge_exit(s, task);
	if (verdict == VERDICT_SELECTED) {
		describe_exit(s, array_at(&exit_states, bank), &death);
		clear_stacks(&s->sample);
		return bank;
	}
	if (verdict == VERDICT_REJECTED)
		account->filtered++;
	else
		account->dropped.cgroup_unreadable++;
	end_exit(writer);
	return -1;
}

/* Stores the exit, and unlocks its bank. Returns the notices to send. */
__global __u32 complete_exit(struct scratch *s, struct exit_state *exit)
{
	struct perfpin_health *account;
	struct known_process *known;
	struct writer *writer;
	__u32 pending;

	if (!s || !exit || !(writer = array_at(&writers, s->sample.bank)) ||
	    !(account = array_at(&health, s->sample.bank)))
		return 0;
	known = known_process(&s->sample);
	account->dropped.ring_fault += !known || !store_exit(s, writer, exit, known);
	pending = s->cpu.notices;
	s->cpu.notices = 0;
	end_exit(writer);
	return pending;
}

/* Runs in each exiting thread, while that still has its memory. */
static __always_inline int on_exit(void *ctx, bool with_stack)
{
	const __u32 status = process_status(bpf_get_current_task_btf());
	struct exit_state *exit;
	struct scratch *s;
	__u32 pending;
	int bank;

	if (likely(!status))
		return 0;
	bank = begin_exit(status);
	if (bank < 0 || !(s = array_at(&scratch, bank)) || !(exit = array_at(&exit_states, bank)))
		return 0;
	if (with_stack) {
		unwind_exit(s, exit);
		exit->is_saved = end_lacks_table(user_stack_end(s)) && save_stack(s, exit);
		exit->executable = intern_executable(s);
	}
	pending = complete_exit(s, exit);
	if (pending)
		notify(ctx, pending);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int perfpin_death(void *ctx)
{
	return on_exit(ctx, true);
}

/*
 * From Linux 7.0 a task can be preempted in that program, and until it is back the kernel skips the
 * program on its CPU. This one runs next, and records what was skipped. It has no unwinder, because
 * verifying a second one would slow every `start`.
 */
SEC("tp_btf/sched_process_exit")
int perfpin_skipped(void *ctx)
{
	return on_exit(ctx, false);
}

/* Before Linux 6.16 that tracepoint comes after the memory has gone. */
SEC("kprobe/exit_mm_release")
int perfpin_death_kp(void *ctx)
{
	return on_exit(ctx, true);
}

/* During an upgrade both generations run this, and the second writes the same note again. */
SEC("tp_btf/signal_generate")
int BPF_PROG(perfpin_signal, int signal, void *given, struct task_struct *target,
	     int is_for_process, int result)
{
	struct siginfo_head info = { .code = SI_KERNEL };
	__u64 address;

	if (signal_is_in(signal, HARMLESS_SIGNALS) ||
	    (result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO))
		return 0;
	/* The verifier takes this argument for a real pointer, which it need not be. */
	bpf_probe_read_kernel(&address, sizeof(address), &ctx[1]);
	if (address > SEND_SIG_PRIV)
		bpf_probe_read_kernel(&info, sizeof(info), (void *)address);
	/* The kernel sends SIGPIPE like this too, in the name of the thread that gets it. */
	else if (address == SEND_SIG_NOINFO && target->pid != bpf_get_current_task_btf()->pid)
		info.code = SI_USER;
	info.signal = signal;
	note_signal(&info, target, is_for_process);
	return 0;
}
