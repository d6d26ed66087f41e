// SPDX-License-Identifier: MIT
#include "base/host.h"

#include <linux/capability.h>
#include <linux/membarrier.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

/* The kernel gives its initial namespaces fixed inode numbers. */
#define INITIAL_PID_NAMESPACE	 0xeffffffcU
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU

static __s64 read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * (__s64)NSEC_PER_SEC + now.tv_nsec;
}

static __s64 time_namespace_offset(void)
{
	AUTO(close_file) FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[128], *end;

	while (file && fgets(line, sizeof(line), file)) {
		const char *numbers = after_prefix(line, "boottime");

		if (numbers) {
			__s64 seconds = strtoll(numbers, &end, 10);

			return seconds * (__s64)NSEC_PER_SEC + strtoll(end, NULL, 10);
		}
	}
	return 0;
}

__u64 host_now_ns(void)
{
	__s64 offset = time_namespace_offset();

	return read_clock(CLOCK_BOOTTIME) - offset;
}

__u64 monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

__s64 host_epoch_offset_ns(void)
{
	__s64 before, offset;

	/* Retry if this thread was preempted between the two clock reads. */
	do {
		before = read_clock(CLOCK_BOOTTIME);
		offset = read_clock(CLOCK_REALTIME) - before;
	} while (read_clock(CLOCK_BOOTTIME) - before > (__s64)NSEC_PER_MSEC);
	return offset + time_namespace_offset();
}

void sleep_ns(__u64 ns)
{
	struct timespec time = { .tv_sec = (time_t)(ns / NSEC_PER_SEC),
				 .tv_nsec = (long)(ns % NSEC_PER_SEC) };

	nanosleep(&time, NULL);
}

static bool namespace_is(const char *path, ino_t initial)
{
	struct stat status;

	/* A kernel without that kind of namespace has no such file. */
	return stat(path, &status) != 0 || status.st_ino == initial;
}

bool in_host_pid_namespace(void)
{
	return namespace_is("/proc/self/ns/pid", INITIAL_PID_NAMESPACE);
}

bool in_host_cgroup_namespace(void)
{
	return namespace_is("/proc/self/ns/cgroup", INITIAL_CGROUP_NAMESPACE);
}

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/*
 * MEMBARRIER_CMD_GLOBAL waits for an RCU grace period. A kernel with nohz_full refuses it, so there
 * we sleep for much longer than any BPF program runs.
 */
void wait_for_programs(void)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		sleep_ns(20 * NSEC_PER_MSEC);
}
