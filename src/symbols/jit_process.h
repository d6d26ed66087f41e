/* SPDX-License-Identifier: MIT */
/* What one process has announced of its JIT code, in /tmp/perf-PID.map or in jit-PID.dump. */
#pragma once

#include <perfpin/perfpin.h>

#include "symbols/jit_log.h"

/* Returns whether the file only stands for the anonymous code of a process. */
static inline bool is_anon(const struct perfpin_file *file)
{
	return file->id.device == PERFPIN_ANON_DEVICE;
}

enum jit_format {
	JIT_PERF_MAP,
	JIT_DUMP,
	JIT_FORMATS,
};

/* A perf map has no times. Each look at it bounds the time of the lines that are new since. */
struct jit_source {
	struct jit_log log;
	__u64 position; /* of the first entry that has not been read */
	/* The file as it was at the last look. */
	__u64 seen_ns;
	__u64 size;
	__u64 mtime_ns; /* since the epoch */
	__u64 tail_crc; /* of the bytes before size, to tell an append from a rewrite */
};

/* A JIT gives addresses, and a frame in a mapped file has an offset. This connects the two. */
struct jit_mapping {
	__u64 start, end, offset, inode;
	__u64 is_executable; /* whether the file is the process's main program */
	char *name;	     /* the base name */
};

struct jit_process {
	__u32 pid;
	__u64 start_ns;
	__u32 inner_pid; /* in its own namespace; 0 if it was never seen alive */
	uid_t uid;
	char *dump_path; /* or NULL */
	struct jit_source sources[JIT_FORMATS];
	struct jit_mapping *mappings;
	size_t mapping_count;
	__u64 mappings_seen_ns;
};

/* Opening can need privileges that parsing should not have, so they are separate steps. */
struct jit_files {
	int fds[JIT_FORMATS];
	bool has_read_mappings;
};

#define NO_JIT_FILES ((struct jit_files){ .fds = { -1, -1 } })

void jit_files_close(struct jit_files *files);

/* How much of /proc/PID/maps is worth reading. A jitdump file is found by its mapping. */
enum jit_scan {
	JIT_SCAN_NEVER,
	JIT_SCAN_WITH_PERF_MAP,
	JIT_SCAN_ALWAYS,
};

/* Returns whether the process has any such file. */
bool jit_process_open(struct jit_process *process, enum jit_scan scan, struct jit_files *ret);

bool jit_process_has_changed(const struct jit_process *process, const struct jit_files *files);

/* Adds what is new in the files, and closes them. Fails only for lack of memory. */
int jit_process_read(struct jit_process *process, struct jit_files *files);

int jit_process_add_mapping(struct jit_process *process, struct jit_mapping mapping);
void jit_process_clear_mappings(struct jit_process *process);

/* The time of the last look at its files. An address may have been reused since then. */
__u64 jit_process_seen_ns(const struct jit_process *process);

/* Both work as jit_log_find() does. */
const char *jit_process_find(const struct jit_process *process, __u64 address,
			     struct time_range sampled);
const char *jit_process_find_in_file(const struct jit_process *process,
				     const struct perfpin_frame *frame, bool only_in_executable);

/* Keeps only pid and start_ns. */
void jit_process_clear(struct jit_process *process);
