// SPDX-License-Identifier: MIT
#include "symbols/wait_kinds.h"

#define MAX_RULE_NAMES 24

const char *const wait_kind_names[WAIT_KINDS] = {
	[WAIT_NONE] = "running",    [WAIT_LOCK] = "lock",   [WAIT_DISK] = "disk",
	[WAIT_NETWORK] = "network", [WAIT_PIPE] = "pipe",   [WAIT_TIMER] = "timer",
	[WAIT_CPU] = "cpu",	    [WAIT_QUOTA] = "quota", [WAIT_OTHER] = "other",
	[WAIT_IDLE] = "idle",
};

const char *const wait_state_names[PERFPIN_WAIT_STATES] = {
	[PERFPIN_WAIT_SLEEPING] = "sleeping",
	[PERFPIN_WAIT_UNINTERRUPTIBLE] = "uninterruptible",
	[PERFPIN_WAIT_RUNNABLE] = "runnable",
	[PERFPIN_WAIT_THROTTLED] = "throttled",
};

/*
 * The first rule that matches any frame decides. A rule matches a function whose name contains one
 * of its names. Some are system calls, because what a kernel inlines below them varies.
 */
static const struct rule {
	enum wait_kind kind;
	bool is_of_kernel;
	const char *names[MAX_RULE_NAMES];
} rules[] = {
	/* A file system takes locks while it commits, but the caller waits for the disk. */
	{ .kind = WAIT_DISK,
	  .is_of_kernel = true,
	  .names = { "fsync",
		     "fdatasync",
		     "sys_sync",
		     "sys_msync",
		     "io_schedule",
		     "folio_wait_",
		     "wait_on_page_",
		     "wait_on_buffer",
		     "jbd2_log_wait",
		     "wait_transaction_locked",
		     "xlog_wait",
		     "xlog_force",
		     "submit_bio_wait",
		     "blk_wait_io",
		     "iomap_dio_rw",
		     "balance_dirty_pages",
		     "io_getevents",
		     "swap_read",
		     "rpc_wait_bit",
		     "fuse_simple_request",
		     "request_wait_answer" } },
	{ .kind = WAIT_IDLE, .is_of_kernel = true, .names = { "sys_accept" } },
	{ .kind = WAIT_NETWORK,
	  .is_of_kernel = true,
	  .names = { "sk_wait_data", "sk_stream_wait_", "sys_connect", "sock_alloc_send",
		     "skb_wait_for_more", "unix_stream_read", "unix_wait_for_peer", "_recvmsg",
		     "_sendmsg" } },
	{ .kind = WAIT_LOCK,
	  .is_of_kernel = true,
	  .names = { "mutex_lock", "rwsem_down_", "percpu_rwsem_wait", "rt_mutex_", "sys_flock",
		     "fcntl_setlk", "semtimedop", "sys_semop" } },
	{ .kind = WAIT_PIPE,
	  .is_of_kernel = true,
	  .names = { "pipe_read", "pipe_write", "pipe_wait" } },
	/*
	 * To the kernel, a lock and a worker with nothing to do look alike: both wait on a futex,
	 * or in poll. These programs' own locks are built on what would pass for idle.
	 */
	{ .kind = WAIT_LOCK,
	  .names = { "pthread_mutex_", "pthread_rwlock_", "ProcSleep", "LWLockAcquire",
		     "lock_wait_suspend_thread", "take_gil", "PyEval_RestoreThread",
		     "ObjectMonitor::enter", "ObjectMonitor::EnterI", "ReentrantLock.lock",
		     "ReadLock.lock", "WriteLock.lock" } },
	/* In execSync(), node polls for the child while its own event loop stands still. */
	{ .kind = WAIT_OTHER, .names = { "SyncProcessRunner" } },
	{ .kind = WAIT_TIMER, .names = { "JVM_Sleep", "Thread.sleep", "pg_usleep" } },
	{ .kind = WAIT_IDLE,
	  .names = { "pthread_cond_", "pthread_join", "pthread_clockjoin", "runtime.notesleep",
		     "runtime.notetsleep", "uv_sem_wait", "Condvar", "Parker::park", "::Parker",
		     "PosixSemaphore::", "Condition.wait", "Thread.join", "_queue_SimpleQueue_get",
		     "_worker (thread.py)" } },
	{ .kind = WAIT_LOCK, .is_of_kernel = true, .names = { "futex" } },
	{ .kind = WAIT_TIMER,
	  .is_of_kernel = true,
	  .names = { "nanosleep", "timerfd_read", "msleep" } },
	{ .kind = WAIT_IDLE,
	  .is_of_kernel = true,
	  .names = { "sys_epoll_", "sys_poll", "sys_ppoll", "sys_select", "sys_pselect", "sys_wait",
		     "sigtimedwait", "sigsuspend", "sys_pause", "signalfd_read", "eventfd_read",
		     "inotify_read", "tty_read", "io_cqring_wait", "sys_msgrcv", "mq_timedreceive",
		     "fuse_dev_read", "io_wq_worker" } },
	/* A kernel thread is idle unless it is in the middle of a job. */
	{ .kind = WAIT_OTHER,
	  .is_of_kernel = true,
	  .names = { "process_one_work", "process_scheduled_works" } },
	{ .kind = WAIT_IDLE, .is_of_kernel = true, .names = { "kthread" } },
};

const struct perfpin_wait *wait_of_entry(const struct perfpin_entry *entry)
{
	const struct perfpin_wait *wait = entry->details;

	return entry->details_size >= sizeof(*wait) && wait->state < PERFPIN_WAIT_STATES ? wait :
											   NULL;
}

int wait_add_leaf(struct symbolizer *symbolizer, enum perfpin_wait_state state,
		  struct named_stack *stack)
{
	char name[32];
	const struct function *leaf;

	snprintf(name, sizeof(name), "[%s]", wait_state_names[state]);
	leaf = symbolizer_name_state(symbolizer, name);
	if (!leaf)
		return -ENOMEM;
	memmove(stack->functions + 1, stack->functions, stack->depth++ * sizeof(struct function *));
	stack->functions[0] = leaf;
	return 0;
}

/* Returns the index of the first rule that matches, or the number of rules. */
static size_t find_rule(const struct function *function)
{
	for_each_row(rule, rules) {
		if (rule->is_of_kernel != (function->kind == FUNCTION_KERNEL))
			continue;
		for_each_row(name, rule->names)
			if (*name && strstr(function->name, *name))
				return rule - rules;
	}
	return ARRAY_SIZE(rules);
}

static size_t rule_of(const struct function *function, struct dict *cache)
{
	bool created = false;
	size_t *known = cache ? dict_get(cache, &function->index, sizeof(function->index),
					 sizeof(*known), &created) :
				NULL;

	if (created)
		*known = find_rule(function);
	return known ? *known : find_rule(function);
}

struct wait_verdict wait_judge(enum perfpin_wait_state state, const struct named_stack *stack,
			       struct dict *cache)
{
	struct wait_verdict verdict = { .kind = WAIT_OTHER };
	size_t best = ARRAY_SIZE(rules);

	if (state == PERFPIN_WAIT_RUNNABLE)
		return (struct wait_verdict){ .kind = WAIT_CPU };
	if (state == PERFPIN_WAIT_THROTTLED)
		return (struct wait_verdict){ .kind = WAIT_QUOTA };
	for (size_t i = 0; i < stack->depth; i++) {
		const size_t rule = rule_of(stack->functions[i], cache);

		if (rule < best) {
			best = rule;
			verdict = (struct wait_verdict){ .kind = rules[rule].kind,
							 .reason = stack->functions[i] };
		}
	}
	return verdict;
}
