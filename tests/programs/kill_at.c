// SPDX-License-Identifier: MIT
/*
 * kill_at step N COMMAND...   kills COMMAND just before the Nth system call that changes something
 * kill_at time US COMMAND...  kills it after that many microseconds
 *
 * Exits with 0 if it killed, with 3 if COMMAND succeeded first, and with 1 if it failed.
 */
#include <linux/bpf.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "program.h"

#define FINISHED 3

static bool changes_something(pid_t pid, const struct __ptrace_syscall_info *call)
{
	switch (call->entry.nr) {
	case SYS_bpf:
		/* The self-test runs programs too, but only the commit has so large a context. */
		if (call->entry.args[0] == BPF_PROG_TEST_RUN)
			return ptrace(PTRACE_PEEKDATA, pid,
				      call->entry.args[1] +
					      offsetof(union bpf_attr, test.ctx_size_in),
				      0) > 4096;
		return call->entry.args[0] == BPF_OBJ_PIN ||
		       call->entry.args[0] == BPF_LINK_CREATE ||
		       call->entry.args[0] == BPF_MAP_FREEZE;
#ifdef SYS_mkdir
	case SYS_mkdir:
	case SYS_rmdir:
	case SYS_unlink:
	case SYS_rename:
	case SYS_chmod:
	case SYS_chown:
#endif
	case SYS_mkdirat:
	case SYS_unlinkat:
	case SYS_renameat:
	case SYS_renameat2:
	case SYS_fchmodat:
	case SYS_fchownat:
	case SYS_flock:
	case SYS_ioctl:
	case SYS_membarrier:
		return true;
	default:
		return false;
	}
}

/* Returns the command's wait status if it ends, or -1 once it has stopped before that step. */
static int run_to_step(pid_t pid, long step)
{
	struct __ptrace_syscall_info call;
	int status;

	waitpid(pid, &status, 0);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
	while (ptrace(PTRACE_SYSCALL, pid, 0, 0) == 0 && waitpid(pid, &status, 0) == pid &&
	       WIFSTOPPED(status)) {
		if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call) > 0 &&
		    call.op == PTRACE_SYSCALL_INFO_ENTRY && changes_something(pid, &call) &&
		    --step == 0)
			return -1;
	}
	return status;
}

int main(int argc, char **argv)
{
	long when = number_argument(argc, argv, 2);
	bool by_step = strcmp(argv[1], "step") == 0;
	pid_t pid = fork();
	int status = -1;

	if (pid == 0 && (!by_step || ptrace(PTRACE_TRACEME, 0, 0, 0) == 0))
		execvp(argv[3], argv + 3);
	if (pid <= 0)
		err(1, "%s", argv[3]);
	if (by_step)
		status = run_to_step(pid, when);
	else
		usleep(when);
	if (status == -1) {
		kill(pid, SIGKILL);
		waitpid(pid, &status, 0);
	}
	if (WIFSIGNALED(status))
		return WTERMSIG(status) != SIGKILL;
	return WEXITSTATUS(status) ? 1 : FINISHED;
}
