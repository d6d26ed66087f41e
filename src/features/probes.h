/* SPDX-License-Identifier: MIT */
/* Finds out what this kernel supports by trying it. Nothing here logs. */
#pragma once

#include <bpf/libbpf.h>

#include <perfpin/abi.h>

#include "base/base.h"

/* Silences libbpf, unless $PERFPIN_DEBUG is set. */
void probes_init(void);

/* Whether $PERFPIN_DEBUG is "verifier", which also prints the verifier's statistics. */
bool probes_want_statistics(void);

/* The log level at which the verifier gives them. */
#define LOG_STATISTICS 4

/*
 * Returns the options for opening a skeleton. $PERFPIN_BTF names a file to take the kernel's types
 * from, in place of kernel_types().
 */
const struct bpf_object_open_opts *probe_open_opts(void);

/* Loads a perf_event program that does nothing. */
int probe_program(void);

/* Whether a perf_event program may call this enum bpf_func_id. */
bool probe_helper(int helper);

/* Whether a program can learn for how long a counter has run. */
bool probe_scaling(void);

/* Compares the lock-free VMA lookup with /proc/self/maps. Returns -EDOM if they disagree. */
int probe_lookup(void);

/* Returns a descriptor of the program in probe.bpf.c, which the caller must not close. */
int probe_lookup_program(void);

/* The bits of a user return address that are not pointer authentication. */
__u64 probe_code_mask(void);

/* The rate of x86's time stamp counter, which is that of MPERF too. Takes a few milliseconds. */
__u64 probe_tsc_hz(void);

struct memory_limit {
	__u64 room; /* free bytes under the limit; UINT64_MAX if there is none */
	__u64 bytes;
	char file[4096];
};

/* The tightest limit among this process's memory cgroups, which its maps are charged to. */
void probe_memory_limit(struct memory_limit *ret);

bool is_on_bpffs(const char *path);

/* Whether path is on a bpffs, or would be if it were created. */
bool would_be_on_bpffs(const char *path);
