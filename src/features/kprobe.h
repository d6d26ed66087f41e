/* SPDX-License-Identifier: MIT */
/* Kprobes, for kernels that lack a tracepoint. Nothing here logs. */
#pragma once

/* Returns a perf event to link a program to. -EOPNOTSUPP: this kernel has no kprobes. */
int kprobe_open(const char *function);
