/* SPDX-License-Identifier: MIT */
/* Parsers for the two kinds of file in which a JIT names its code for perf. */
#pragma once

#include "symbols/jit_log.h"

/* The part of a growing file that has not been read yet. */
struct jit_input {
	FILE *file;
	__u64 position; /* the parsers move it past the last whole entry */
	__u64 size;
	struct time_range written; /* when that part was written */
	__u64 process_start_ns;
	__u64 suspended_ns; /* CLOCK_BOOTTIME less CLOCK_MONOTONIC */
};

/* Both skip malformed entries, and fail only for lack of memory. */
int perf_map_read(struct jit_input *input, struct jit_log *log);
int jitdump_read(struct jit_input *input, struct jit_log *log);

/* Returns whether the file is a jitdump file of a process that knows itself by that pid. */
bool jitdump_is_of(int fd, __u32 pid);
