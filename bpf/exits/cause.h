/* SPDX-License-Identifier: MIT */
/* Decides which thread of a dying process records its exit, why it died, and where to unwind from. */
#pragma once

#include "exits/signals.h"
#include "unwind/user.h"

/* A signal frame's registers are within this many bytes of its top, even with AMX or SVE. */
#define SIGNAL_FRAME_SIZE (20 * 1024)

/* The parts of a status as wait() gives it. */
#define STATUS_SIGNAL(status)	   ((status)&0x7f)
#define STATUS_DUMPED_CORE(status) ((status) >> 7 & 1)
#define STATUS_CODE(status)	   ((status) >> 8 & 0xff)

/* Returns 0 unless the whole process is ending. The kernel says so for its last thread too. */
static __always_inline __u32 process_status(const struct task_struct *task)
{
	const struct signal_struct___exits *process = (const void *)task->signal;

	return process->flags & SIGNAL_GROUP_EXIT ? process->group_exit_code : 0;
}

/*
 * Whether this thread of the process dies of the signal, rather than having exited before it. The
 * kernel's workers in a process record nothing, so they do not count.
 */
static __always_inline bool dies_of_signal(__u64 address, __u32 tid, __u32 pid)
{
	const struct task_struct *thread = (const void *)address;
	const __u32 flags = BPF_CORE_READ(thread, flags);

	return (__u32)BPF_CORE_READ(thread, pid) == tid &&
	       (__u32)BPF_CORE_READ(thread, tgid) == pid &&
	       !(flags & (PF_IO_WORKER | PF_USER_WORKER)) &&
	       (flags & PF_SIGNALED || !(flags & PF_EXITING));
}

/*
 * Every thread of a dying process comes to the hook. The one to record is the one that called
 * exit(), or the signal's, or else the main thread. If that has gone, any will do.
 */
static __always_inline bool explains_exit(const struct task_struct *task, __u32 status,
					  const struct signal_note *note)
{
	const struct task_struct___exits *thread = (const void *)task;

	if (!STATUS_SIGNAL(status))
		return !(task->flags & PF_SIGNALED) && (__u32)thread->exit_code == status;
	if (note->tid == (__u32)task->pid)
		return true;
	if (note->tid && dies_of_signal(note->thread, note->tid, task->tgid))
		return false;
	/* A main thread that has passed the hook may have deferred to a note that is now replaced. */
	return task->pid == task->tgid || (!note->tid && !BPF_CORE_READ(task, group_leader, mm)) ||
	       !dies_of_signal((__u64)task->group_leader, task->tgid, task->tgid);
}

struct frame_search {
	const struct fault_note *note;
	bool is_found;
};

static long look_for_frame(__u32 index, struct frame_search *search)
{
	const struct fault_note *note = search->note;
	__u64 sp_and_pc[2];

	read_user(sp_and_pc, sizeof(sp_and_pc), (note->handler_stack & ~7ULL) - 16 - index * 8ULL);
	search->is_found = sp_and_pc[0] == note->regs.sp && sp_and_pc[1] == note->regs.pc;
	return search->is_found;
}

/*
 * Whether the current thread is still in the handler of its noted fault, or is back at the fault.
 * A handler that has recovered has changed the signal frame, or has left it below the stack.
 */
__global int is_handling(const struct fault_note *note)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct frame_search search = { .note = note };
	const __u64 sp = task_sp(task);

	if (!note || note->key != fault_key(task))
		return false;
	if (sp == note->regs.sp && task_pc(task) == note->regs.pc)
		return true;
	if (sp >= note->handler_stack ||
	    (note->handler_stack != note->regs.sp && !is_on_signal_stack(task, sp)))
		return false;
	bpf_loop(MIN(note->handler_stack - sp, SIGNAL_FRAME_SIZE) / 8, look_for_frame, &search, 0);
	return search.is_found;
}

static __always_inline __u8 exit_kind(__u32 status, const struct signal_note *note,
				      bool is_in_handler, const struct task_struct *task)
{
	const __u32 signal = STATUS_SIGNAL(status);

	/* The kernel also marks a process that needs memory while it dies of another's kill. */
	if (signal == SIGKILL && note->sender <= PERFPIN_SENDER_KERNEL && is_oom_victim(task))
		return PERFPIN_EXIT_OOM;
	if (is_in_handler || (signal && signal_is_in(signal, CORE_SIGNALS)))
		return PERFPIN_EXIT_CRASH;
	return signal ? PERFPIN_EXIT_SIGNAL : PERFPIN_EXIT_STATUS;
}

static __always_inline void describe_signal(struct exit_state *exit, const struct signal_note *note)
{
	struct perfpin_exit_cause *cause = &exit->record.cause;

	cause->sender = note->sender;
	cause->fault = note->fault;
	cause->signal_code = note->code;
	if (note->sender == PERFPIN_SENDER_OTHER) {
		__builtin_memcpy((__u64 *)cause->sender_comm, (const __u64 *)note->sender_comm,
				 sizeof(cause->sender_comm));
		exit->record.latest.sender_pid = note->sender_pid;
		exit->record.latest.sender_uid = note->sender_uid;
	} else if (cause->kind == PERFPIN_EXIT_OOM) {
		cause->sender = PERFPIN_SENDER_KERNEL;
		cause->oom = note->shortage.oom;
		exit->oom_cgroup = note->shortage.cgroup;
		exit->oom_cgroup_id = note->shortage.cgroup_id;
	}
}

/* Takes the registers and the cause from the fault that is being handled, if its note is intact. */
static __always_inline bool describe_fault(struct perfpin_exit_cause *cause, struct user_regs *regs,
					   const struct task_struct *task)
{
	struct fault_note *note = fault_slot(task);
	__u8 signal, fault;
	__s16 code;

	if (!note)
		return false;
	*regs = note->regs;
	signal = note->signal;
	fault = note->fault;
	code = note->code;
	if (!note_is_intact(&note->key, fault_key(task)))
		return false;
	cause->handled_signal = signal;
	cause->fault = fault;
	cause->signal_code = code;
	if (signal == cause->signal && code > SI_USER)
		cause->sender = PERFPIN_SENDER_KERNEL;
	return true;
}

static __always_inline bool is_code(struct scratch *s, __u64 address)
{
	s->unwinder.walk.pc = address;
	return mapping_select(s) == LOOKUP_FOUND;
}

/* After a call through a bad pointer no frame has been made yet, so the caller is at hand. */
static __always_inline void step_out_of_bad_call(struct scratch *s, struct user_regs *regs)
{
#if defined(__TARGET_ARCH_x86)
	__u64 around_sp[2] = {};
	__u64 return_address;

	/* If the word below is the bad address, a return has popped it, and the caller is lost. */
	read_user(&around_sp[0], 8, regs->sp - 8);
	read_user(&around_sp[1], 8, regs->sp);
	return_address = regs->pc && around_sp[0] == regs->pc ? 0 : around_sp[1];
#else
	const __u64 return_address = regs->lr;
#endif

	if (!is_code(s, caller_pc(return_address)))
		return;
	regs->pc = caller_pc(return_address);
	regs->sp += BARE_FRAME_SIZE;
}
