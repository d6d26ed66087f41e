// SPDX-License-Identifier: MIT
#include "base/child.h"

#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define DATA_LIMIT (2048 * MIB)
#define NOBODY	   65534

static void limit(int resource, rlim_t most)
{
	setrlimit(resource, &(struct rlimit){ .rlim_cur = most, .rlim_max = most });
}

/* Closes all descriptors from first on, but for those to keep. */
static void close_others(int first, const int *keep, size_t keep_count)
{
	for (;;) {
		int next = INT_MAX;

		for (size_t i = 0; i < keep_count; i++)
			if (keep[i] >= first)
				next = MIN(next, keep[i]);
		if (next > first)
			close_range(first, next - 1, 0);
		if (next == INT_MAX)
			return;
		first = next + 1;
	}
}

static int be_child(int (*work)(void *context), void *context, const int *keep, size_t keep_count)
{
	close_others(STDERR_FILENO + 1, keep, keep_count);
	close(STDIN_FILENO);
	limit(RLIMIT_DATA, DATA_LIMIT);
	limit(RLIMIT_FSIZE, CHILD_FILE_LIMIT);
	limit(RLIMIT_CPU, CHILD_TIME_LIMIT_MS / 1000);
	limit(RLIMIT_CORE, 0);
	return work(context);
}

int child_start_keeping(int (*work)(void *context), void *context, const int *keep,
			size_t keep_count, pid_t *ret)
{
	pid_t pid = fork();

	if (pid < 0)
		return negative_errno();
	if (!pid)
		_exit(-be_child(work, context, keep, keep_count));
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

int child_drop_privileges_but(__u32 capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {};
	int death_signal = 0;

	prctl(PR_GET_PDEATHSIG, &death_signal, 0, 0, 0);
	if (capabilities &&
	    (syscall(SYS_capget, &header, kept) || prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0)))
		return negative_errno();
	capabilities &= kept[0].permitted;
	memset(kept, 0, sizeof(kept));
	kept[0].effective = kept[0].permitted = capabilities;
	/* An owner without CAP_SETUID stays who it is. */
	if (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM)
		return negative_errno();
	if (syscall(SYS_capset, &header, kept) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return negative_errno();
	/* A change of user clears this. */
	return prctl(PR_SET_PDEATHSIG, death_signal, 0, 0, 0) ? negative_errno() : 0;
}
