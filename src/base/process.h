/* SPDX-License-Identifier: MIT */
/* What /proc says of another process. */
#pragma once

#include "base/base.h"

/* Returns its CLOCK_BOOTTIME at the start, rounded down to a tick, or 0 if it does not exist. */
__u64 process_start_ns(__u32 pid);

/* Whether the process that started at start_ns still has the pid. */
bool process_is_alive(__u32 pid, __u64 start_ns);

/* Whether it is running or waiting for a CPU. */
bool process_is_runnable(__u32 pid);

/*
 * Returns the id under which /proc shows the process's mappings, root and cgroup. That is the pid,
 * unless the main thread has exited and left others running.
 */
__u32 process_live_thread(__u32 pid);
