// SPDX-License-Identifier: MIT
#include "base/child.h"

#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define DATA_LIMIT (2048 * MIB)
#define FILE_LIMIT (512 * MIB)
#define NOBODY	   65534

static void limit(int resource, rlim_t most)
{
	setrlimit(resource, &(struct rlimit){ most, most });
}

static int be_child(int (*work)(void *context), void *context, int keep)
{
	if (keep > STDERR_FILENO + 1)
		close_range(STDERR_FILENO + 1, keep - 1, 0);
	close_range(MAX(keep, STDERR_FILENO) + 1, ~0U, 0);
	close(STDIN_FILENO);
	limit(RLIMIT_DATA, DATA_LIMIT);
	limit(RLIMIT_FSIZE, FILE_LIMIT);
	limit(RLIMIT_CPU, CHILD_TIME_LIMIT_MS / 1000);
	limit(RLIMIT_CORE, 0);
	return work(context);
}

int child_start(int (*work)(void *context), void *context, int keep, pid_t *ret)
{
	pid_t pid = fork();

	if (pid < 0)
		return negative_errno();
	if (!pid)
		_exit(-be_child(work, context, keep));
	*ret = pid;
	return 0;
}

bool child_has_ended(pid_t pid)
{
	siginfo_t info = {};

	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int child_finish(pid_t *pid, bool kills)
{
	const pid_t child = TAKE(*pid, 0);
	int status;

	if (kills)
		kill(child, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return negative_errno();
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -ETIME;
}

int child_run(int (*work)(void *context), void *context, int keep)
{
	AUTO(close_fd) int handle = -1;
	pid_t pid;
	int err = child_start(work, context, keep, &pid), ready = 1;

	if (err)
		return err;
	handle = (int)syscall(SYS_pidfd_open, pid, 0);
	if (handle >= 0)
		ready = (int)TEMP_FAILURE_RETRY(
			poll(&(struct pollfd){ handle, POLLIN }, 1, CHILD_TIME_LIMIT_MS));
	return child_finish(&pid, !ready);
}

int child_drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	/* An owner without CAP_SETUID stays who it is. */
	if (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM)
		return negative_errno();
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return negative_errno();
	return 0;
}
