// SPDX-License-Identifier: MIT
#include "symbols/wait_kinds.h"
#include "unit.h"

/* frames is a stack as `tail` prints it, without the spaces. */
static const char *judge(enum perfpin_wait_state state, const char *frames)
{
	AUTO(free_ptr) char *text = strdup(frames);
	struct named_stack stack = {};
	struct function functions[16];
	char *rest = text;

	for (char *name; (name = strsep(&rest, "<")); stack.depth++) {
		char *suffix = strstr(name, "_[k]");

		if (suffix)
			*suffix = '\0';
		functions[stack.depth] =
			(struct function){ .name = name,
					   .kind = suffix ? FUNCTION_KERNEL : FUNCTION_USER };
		stack.functions[stack.depth] = &functions[stack.depth];
	}
	return wait_kind_names[wait_judge(state, &stack, NULL).kind];
}

TEST(a_sleep_is_judged_by_the_first_rule_that_any_frame_matches)
{
	static const char *const cases[][2] = {
		{ "disk",
		  "__mutex_lock_[k]<ext4_sync_file_[k]<__arm64_sys_fdatasync_[k]<fdatasync" },
		{ "disk", "io_schedule_[k]<filemap_fault_[k]<pthread_mutex_lock" },
		{ "network", "sk_wait_data_[k]<tcp_recvmsg_[k]<recv" },
		{ "idle", "inet_csk_accept_[k]<__x64_sys_accept4_[k]<accept4" },
		{ "lock", "rwsem_down_read_slowpath_[k]<do_user_addr_fault_[k]<main" },
		{ "lock", "futex_wait_[k]<app+0x1234" },
		{ "idle", "futex_wait_[k]<pthread_cond_wait<work" },
		{ "lock", "futex_wait_[k]<pthread_cond_wait<ObjectMonitor::enter" },
		{ "idle", "__x64_sys_epoll_wait_[k]<epoll_wait<WaitEventSetWait<secure_read" },
		{ "lock", "__x64_sys_epoll_wait_[k]<epoll_wait<WaitLatch<ProcSleep" },
		{ "other", "__x64_sys_epoll_pwait_[k]<uv_run<node::SyncProcessRunner::Run" },
		{ "idle", "worker_thread_[k]<kthread_[k]" },
		{ "other",
		  "wait_for_completion_[k]<process_one_work_[k]<worker_thread_[k]<kthread_[k]" },
		/* A program's function cannot pass for the kernel's. */
		{ "other", "kernel_clone_[k]<my_fsync" },
	};

	for_each_row(row, cases)
		assert_string_equal(judge(PERFPIN_WAIT_SLEEPING, (*row)[1]), (*row)[0]);
}

TEST(a_thread_that_could_run_waits_for_a_cpu_wherever_it_is)
{
	assert_string_equal(judge(PERFPIN_WAIT_RUNNABLE, "do_fsync_[k]<fsync"), "cpu");
	assert_string_equal(judge(PERFPIN_WAIT_THROTTLED, "do_fsync_[k]<fsync"), "quota");
}

RUN_TESTS()
