// SPDX-License-Identifier: MIT
#include "base/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/child.h"
#include "base/files.h"
#include "base/process.h"

#define POLL_MS 100

/* A file can name any number of directories on a stalled mount, and each would cost a child. */
#define MAX_STALLS_WITHOUT_DEVICE 4

/* What a child is accessing. It writes this to memory that it shares with its parent. */
struct access {
	__u32 device;
	char path[PATH_MAX];
};

struct stalled_child {
	pid_t pid;
	struct access access;
	bool is_remote; /* whether all of its device counts as stalled */
};

struct watched_work {
	int (*work)(void *context);
	void *context;
	struct access *access;
};

static struct stalled_child *stalled;
static size_t stalled_count;
static struct access *own_access; /* NULL in the parent */

static void reap_stalled(void)
{
	for (size_t i = stalled_count; i--;) {
		if (!child_has_ended(stalled[i].pid))
			continue;
		child_finish(&stalled[i].pid, false);
		stalled[i] = stalled[--stalled_count];
	}
}

/*
 * Whether the device is of FUSE or NFS, which alone name their backing device after an anonymous
 * one. A local file system is never blamed as a whole: a symlink or a mount led out of it.
 */
static bool is_remote(__u32 device)
{
	char path[PATH_MAX];

	return device && device >> KERNEL_MINOR_BITS == 0 &&
	       !format_path(path, "/sys/class/bdi/0:%u", device) && access(path, F_OK) == 0;
}

static bool is_stalled(const char *path, __u32 device)
{
	size_t on_device = 0;

	for (size_t i = 0; i < stalled_count; i++) {
		const struct stalled_child *child = &stalled[i];

		if (child->access.device != device || !child->access.path[0])
			continue;
		if (child->is_remote || streq(child->access.path, path))
			return true;
		on_device++;
	}
	return !device && on_device >= MAX_STALLS_WITHOUT_DEVICE;
}

bool watchdog_may_access(const char *path, __u32 device)
{
	if (!own_access)
		reap_stalled();
	if (is_stalled(path, device))
		return false;
	if (own_access) {
		own_access->device = device;
		snprintf(own_access->path, sizeof(own_access->path), "%s", path);
	}
	return true;
}

bool watchdog_is_watching(void)
{
	return own_access != NULL;
}

static int be_watched(void *context)
{
	const struct watched_work *watched = context;
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* Whoever reads our output through a pipe would wait for a stalled child to close it. */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (null < 0 || dup2(null, fd) < 0)
			close(fd);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	own_access = watched->access;
	return watched->work(watched->context);
}

static __u64 cpu_time_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Time is counted in polls, so that none passes while this process is stopped or frozen. */
static int wait_for_exit(pid_t pid)
{
	AUTO(close_fd) int handle = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd exit = { .fd = handle, .events = POLLIN };
	int blocked_ms = 0;
	__u64 used_ns = 0;

	for (int waited_ms = 0; waited_ms < CHILD_TIME_LIMIT_MS; waited_ms += POLL_MS) {
		const __u64 earlier_ns = used_ns;

		if (TEMP_FAILURE_RETRY(poll(&exit, 1, POLL_MS)) > 0 || child_has_ended(pid))
			return 0;
		used_ns = cpu_time_ns(pid);
		if (used_ns != earlier_ns || process_is_runnable(pid))
			blocked_ms = 0;
		else if ((blocked_ms += POLL_MS) >= WATCHDOG_STALL_MS)
			return -ETIMEDOUT;
	}
	return -ETIME;
}

static void unmap_access(struct access **access)
{
	if (*access != MAP_FAILED)
		munmap(*access, sizeof(**access));
}

int watchdog_run(int (*work)(void *context), void *context, const int *keep, size_t keep_count)
{
	AUTO(unmap_access)
	struct access *access = mmap(NULL, sizeof(*access), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct watched_work watched = { .work = work, .context = context, .access = access };
	struct stalled_child *child;
	pid_t pid;
	int err;

	reap_stalled();
	if (access == MAP_FAILED || grow_array(&stalled, stalled_count, sizeof(*stalled)))
		return -ENOMEM;
	err = child_start_keeping(be_watched, &watched, keep, keep_count, &pid);
	if (err)
		return err;
	err = wait_for_exit(pid);
	if (!err)
		return child_finish(&pid, false);

	child = &stalled[stalled_count++];
	*child = (struct stalled_child){ .pid = pid };
	if (err == -ETIME) {
		kill(pid, SIGKILL);
		return err;
	}
	child->access = *access;
	TERMINATE(child->access.path);
	child->is_remote = is_remote(child->access.device);
	return err;
}
