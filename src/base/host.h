/* SPDX-License-Identifier: MIT */
/* The host's clocks and namespaces, as seen from wherever this process runs. */
#pragma once

#include "base/base.h"

/* Returns CLOCK_BOOTTIME as BPF programs read it, even from inside a time namespace. */
__u64 host_now_ns(void);

/* A cheaper clock, for timeouts. Do not compare it with another process's times. */
__u64 monotonic_ns(void);

/* Returns what to add to a time from host_now_ns() to get nanoseconds since the epoch. */
__s64 host_epoch_offset_ns(void);

static inline __s64 epoch_now_ns(void)
{
	return (__s64)host_now_ns() + host_epoch_offset_ns();
}

/* Returns early if a signal is caught. */
void sleep_ns(__u64 ns);

bool in_host_pid_namespace(void);
bool in_host_cgroup_namespace(void);

bool has_capability(int capability);

/* Returns once every BPF program that is running now has ended. */
void wait_for_programs(void);
