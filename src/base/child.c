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

#define TIME_LIMIT_MS 60000
#define DATA_LIMIT    (2048 * MIB)
#define FILE_LIMIT    (256 * MIB)
#define NOBODY	      65534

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
	limit(RLIMIT_CPU, TIME_LIMIT_MS / 1000);
	limit(RLIMIT_CORE, 0);
	return work(context);
}

int child_run(int (*work)(void *context), void *context, int keep)
{
	AUTO(close_fd) int handle = -1;
	pid_t pid = fork();
	int status;

	if (pid < 0)
		return negative_errno();
	if (!pid)
		_exit(-be_child(work, context, keep));
	handle = (int)syscall(SYS_pidfd_open, pid, 0);
	if (handle >= 0 &&
	    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ handle, POLLIN }, 1, TIME_LIMIT_MS)) == 0)
		kill(pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return negative_errno();
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -ETIME;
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
