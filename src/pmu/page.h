/* SPDX-License-Identifier: MIT */
/* Reading a counter of the calling thread through its perf mmap page. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"
#include "bpf/shared/scale.h"

/* The CPU's registers. A test can give others. */
struct registers {
	__u64 (*counter)(__u32 number);
	__u64 (*clock)(void);
};

extern const struct registers cpu_registers;

/* False if the counter has to be read by a system call. */
bool page_read(const volatile struct perf_event_mmap_page *page, const struct registers *registers,
	       struct reading *ret);
