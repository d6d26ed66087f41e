/* SPDX-License-Identifier: MIT */
/*
 * Notes on the signals that may end a process, taken as they are sent and read when it exits. The
 * tables are indexed by a hash, so a later note can replace one that is still needed. The exit is
 * then recorded without it.
 *
 * An upgrade can fall between a signal and its exit. So the notes are in the pinned map of pages,
 * and their layout and their keys are frozen.
 */
#pragma once

#include "exits/memory.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

#define HARMLESS_SIGNALS                                                                         \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | \
	 SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define FAULT_SIGNALS                                                                          \
	(SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGBUS) | \
	 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGSYS))
#define CORE_SIGNALS \
	(FAULT_SIGNALS | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ))

/* A lower address is taken for a null pointer and an offset. */
#define NULL_PAGES_SIZE (64 * 1024)
/* A fault this near to the stack pointer is taken for one of the stack. */
#define NEAR_STACK_POINTER 4096

/* How long a process may take to shut down. systemd allows 90 s. */
#define CLEANUP_NS (120 * NSEC_PER_SEC)

/* The key of a note that is being written. Real keys are even. */
#define KEY_BUSY 1

/* Who sent a process one signal, and which thread's stack explains it. */
struct signal_note {
	__u64 key;
	__u64 time_ns;
	__u64 thread; /* struct task_struct * */
	__u32 tid;
	__s16 code;
	__u8 sender; /* enum perfpin_sender */
	__u8 fault;  /* enum perfpin_fault */
	union {
		struct shortage shortage; /* of a SIGKILL from the kernel */
		struct {
			__u32 sender_pid;
			__u32 sender_uid;
			char sender_comm[PERFPIN_COMM_SIZE];
		};
	};
};

/* Where a thread was when it got a fault that it has a handler for. */
struct fault_note {
	__u64 key;
	__u64 handler_stack; /* the signal frame lies just below this address */
	__s16 code;
	__u8 signal;
	__u8 fault; /* enum perfpin_fault */
	struct user_regs regs;
};

_Static_assert(sizeof(struct signal_note) <= SIGNAL_NOTE_SIZE, "a note has no room");
_Static_assert(sizeof(struct fault_note) <= FAULT_NOTE_SIZE, "a note has no room");

static __always_inline bool signal_is_in(__u32 signal, __u64 set)
{
	return set >> (signal - 1) % 64 & 1;
}

static __always_inline __u64 make_key(__u64 start_ns, __u64 id)
{
	return (start_ns * HASH_MULTIPLIER + id) << 1;
}

static __always_inline __u64 signal_key(const struct task_struct *task, __u32 signal)
{
	return make_key(task->group_leader->start_boottime, (__u64)task->tgid << 8 | signal);
}

static __always_inline __u64 fault_key(const struct task_struct *task)
{
	return make_key(task->start_boottime, task->self_exec_id << 32 | (__u32)task->pid);
}

static __always_inline void *note_at(__u32 first_page, __u32 index, __u32 size)
{
	const __u32 per_page = EXIT_PAGE_SIZE / size;
	char *page = array_at(&pages, first_page + index / per_page);
	__u64 slot = index % per_page;

	/* The verifier knows no bounds of a remainder. */
	barrier_var(slot);
	if (!page || slot >= per_page)
		return NULL;
	/* clang would add before it checks, which Linux 6.1 refuses. */
	barrier_var(page);
	return page + slot * size;
}

/* Processes that are killed together tend to have neighbouring pids, which do not collide. */
static __always_inline struct signal_note *signal_slot(const struct task_struct *task, __u32 signal)
{
	return note_at(FIRST_SIGNAL_PAGE, (task->tgid + signal * 37) % exit_settings.signal_notes,
		       SIGNAL_NOTE_SIZE);
}

static __always_inline struct fault_note *fault_slot(const struct task_struct *task)
{
	return note_at(FIRST_FAULT_PAGE(exit_settings),
		       (__u32)task->pid % exit_settings.fault_notes, FAULT_NOTE_SIZE);
}

/* Returns false if another CPU is writing the note. Otherwise call note_publish(). */
static __always_inline bool note_begin(__u64 *key)
{
	return __sync_lock_test_and_set(key, KEY_BUSY) != KEY_BUSY;
}

/* Paired with note_is_intact(). */
static __always_inline void note_publish(__u64 *key, __u64 value)
{
	xchg(key, value);
}

/* Call this after copying a note. The exchange changes nothing, but orders the copy before it. */
static __always_inline bool note_is_intact(__u64 *key, __u64 value)
{
	return __sync_val_compare_and_swap(key, value, value) == value;
}

static __always_inline bool read_task_regs(struct user_regs *regs, struct task_struct *task)
{
	return !bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
}

static __always_inline __u64 task_sp(struct task_struct *task)
{
	return kernel_word((void *)bpf_task_pt_regs(task), offsetof(struct user_regs, sp) / 8);
}

static __always_inline __u64 task_pc(struct task_struct *task)
{
	return kernel_word((void *)bpf_task_pt_regs(task), offsetof(struct user_regs, pc) / 8);
}

static __always_inline bool is_on_signal_stack(const struct task_struct *task, __u64 sp)
{
	const struct task_struct___exits *thread = (const void *)task;

	return sp - BPF_CORE_READ(thread, sas_ss_sp) < BPF_CORE_READ(thread, sas_ss_size);
}

static __always_inline __u8 classify_fault(const struct siginfo_head *info,
					   struct task_struct *task)
{
	if (info->signal != SIGSEGV || info->code <= SI_USER || info->code == SI_KERNEL)
		return PERFPIN_FAULT_OTHER;
	if (info->address == task_pc(task))
		return PERFPIN_FAULT_JUMP;
	if (info->address < NULL_PAGES_SIZE)
		return PERFPIN_FAULT_NULL;
	if (info->address + NEAR_STACK_POINTER - task_sp(task) < 2 * NEAR_STACK_POINTER)
		return PERFPIN_FAULT_STACK;
	return PERFPIN_FAULT_OTHER;
}

/*
 * A cheap guess at whether the thread is in the handler of the fault that it has a note of. This
 * runs for the faults that a JVM takes on purpose. is_handling() is the exact test.
 */
static __always_inline bool seems_to_handle(const struct fault_note *note, struct task_struct *task)
{
	const struct task_struct___exits *thread = (const void *)task;
	const __u64 sp = task_sp(task);

	return note->key == fault_key(task) && sp < note->handler_stack &&
	       (signal_is_in(note->signal, BPF_CORE_READ(thread, blocked.sig[0])) ||
		is_on_signal_stack(task, sp));
}

/* Notes a fault of the current thread, unless it has no handler or comes from within one. */
static __always_inline void note_fault(const struct siginfo_head *info, __u8 fault,
				       struct task_struct *task)
{
	const struct task_struct___exits *thread = (const void *)task;
	const struct sighand_struct___exits *handlers = BPF_CORE_READ(thread, sighand);
	const struct k_sigaction___exits *action =
		(const void *)&handlers->action +
		(info->signal - 1UL) * bpf_core_type_size(struct k_sigaction___exits);
	struct fault_note *note = fault_slot(task);

	if (!note || (__u64)BPF_CORE_READ(action, sa.sa_handler) <= SIG_IGN ||
	    seems_to_handle(note, task) || !note_begin(&note->key))
		return;
	read_task_regs(&note->regs, task);
	note->signal = info->signal;
	note->code = (__s16)info->code;
	note->fault = fault;
	note->handler_stack = note->regs.sp;
	if (BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK && BPF_CORE_READ(thread, sas_ss_size) &&
	    !is_on_signal_stack(task, note->regs.sp))
		note->handler_stack =
			BPF_CORE_READ(thread, sas_ss_sp) + BPF_CORE_READ(thread, sas_ss_size);
	note_publish(&note->key, fault_key(task));
}

/* The current task is the sender only if it made a system call. A timer may have interrupted it. */
static __always_inline __u8 find_sender(const struct siginfo_head *info,
					const struct task_struct *target,
					const struct task_struct *current)
{
	if ((info->code != SI_USER && info->code != SI_QUEUE && info->code != SI_TKILL) ||
	    current->flags & PF_KTHREAD)
		return PERFPIN_SENDER_KERNEL;
	return current->tgid == target->tgid ? PERFPIN_SENDER_SELF : PERFPIN_SENDER_OTHER;
}

static __always_inline void describe_sender(struct signal_note *note,
					    const struct task_struct *sender)
{
	const struct task_struct___exits *owner = (const void *)sender;

	note->sender_pid = sender->tgid;
	note->sender_uid = BPF_CORE_READ(owner, cred, uid.val);
	__builtin_memcpy((__u64 *)note->sender_comm, (const __u64 *)sender->group_leader->comm,
			 sizeof(note->sender_comm));
}

/* A process that cleans up after another's signal, and then raises it again, is not the cause. */
static __always_inline bool is_raised_again(const struct signal_note *note, __u64 key, __u32 signal)
{
	if (note->key != key || bpf_ktime_get_boot_ns() - note->time_ns > CLEANUP_NS)
		return false;
	return note->sender == PERFPIN_SENDER_OTHER ||
	       (note->sender == PERFPIN_SENDER_KERNEL && !signal_is_in(signal, FAULT_SIGNALS));
}

/* is_for_process is false if the signal is for the target thread alone. */
static __always_inline void note_signal(const struct siginfo_head *info,
					const struct task_struct *target, bool is_for_process)
{
	struct task_struct *current = bpf_get_current_task_btf();
	const __u64 key = signal_key(target, info->signal);
	const __u8 sender = find_sender(info, target, current);
	struct signal_note *note = signal_slot(target, info->signal);
	__u8 fault = PERFPIN_FAULT_OTHER;
	bool blames_current;

	if (current->pid == target->pid && signal_is_in(info->signal, FAULT_SIGNALS)) {
		fault = classify_fault(info, current);
		note_fault(info, fault, current);
	}
	if (!note || (sender == PERFPIN_SENDER_SELF && is_raised_again(note, key, info->signal)) ||
	    !note_begin(&note->key))
		return;

	/* The OOM killer runs in the thread that asked for memory, which is often its victim's. */
	blames_current = is_for_process && current->tgid == target->tgid &&
			 (sender == PERFPIN_SENDER_SELF || info->signal == SIGKILL);
	note->thread = blames_current ? (__u64)current : (__u64)target;
	note->tid = blames_current ? current->pid : target->pid;
	note->time_ns = bpf_ktime_get_boot_ns();
	note->code = (__s16)info->code;
	note->sender = sender;
	note->fault = fault;
	if (sender == PERFPIN_SENDER_OTHER)
		describe_sender(note, current);
	else if (sender == PERFPIN_SENDER_KERNEL && info->signal == SIGKILL)
		find_shortage(target, &note->shortage);
	note_publish(&note->key, key);
}

/* Copies the note of a signal to the task's process. Leaves zeros if there is none. */
static __always_inline void find_signal(struct signal_note *copy, const struct task_struct *task,
					__u32 signal)
{
	struct signal_note *note = signal ? signal_slot(task, signal) : NULL;

	if (note) {
		*copy = *note;
		if (copy->key == signal_key(task, signal) && note_is_intact(&note->key, copy->key))
			return;
	}
	*copy = (struct signal_note){};
}
