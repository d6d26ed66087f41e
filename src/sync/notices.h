/* SPDX-License-Identifier: MIT */
/* The per-CPU perf buffers through which a monitor's programs tell the agent of work. */
#pragma once

#include <bpf/libbpf.h>

#include "base/base.h"

#include "bpf/shared/private.h"

/* This must not move while it is open. A zeroed struct is closed. */
struct notices {
	struct perf_buffer *buffers;
	__u32 pending; /* enum notice, for the caller to clear */
	__u64 lost;
};

/* Opens buffers for the CPUs that are online now, replacing any others. Logs its failures. */
int notices_open(struct notices *notices, int map);
void notices_close(struct notices *notices);

/* Adds the notices that have arrived to pending. */
void notices_read(struct notices *notices);

/* Returns a descriptor that is readable when a notice has arrived, or -1 if closed. */
int notices_fd(const struct notices *notices);
