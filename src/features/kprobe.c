// SPDX-License-Identifier: MIT
/*
 * libbpf's own function keeps the perf event to itself, and falls back on a probe in tracefs, which
 * would outlive the monitor.
 */
#include "features/kprobe.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/units.h"

int kprobe_open(const char *function)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .kprobe_func = (uintptr_t)function };
	char line[16];
	__u64 type;
	long fd;

	if (read_line("/sys/bus/event_source/devices/kprobe/type", line, sizeof(line)) ||
	    parse_number(line, UINT32_MAX, &type))
		return -EOPNOTSUPP;
	attr.type = type;
	/* The program runs on every CPU, whichever one the event is opened for. */
	fd = syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? negative_errno() : (int)fd;
}
