/* SPDX-License-Identifier: MIT */
/* The per-CPU perf buffers through which a monitor's programs ask for upkeep. */
#pragma once

#include <bpf/libbpf.h>

#include "base/base.h"

#include "bpf/shared/private.h"

/* It must not move once it is open. Zeroed memory is a closed one. */
struct notices {
	struct perf_buffer *buffers;
	__u32 pending; /* enum notice, for the caller to clear */
	__u64 lost;
};

/* For the CPUs that are online now, in place of any earlier buffers. Logs its failures. */
int notices_open(struct notices *notices, int map);
void notices_close(struct notices *notices);

/* Adds what has come to pending. */
void notices_read(struct notices *notices);

/* Readable when there is something; -1 if it is closed. */
int notices_fd(const struct notices *notices);
