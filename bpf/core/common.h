/* SPDX-License-Identifier: MIT */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "shared/private.h"

#define NSEC_PER_SEC 1000000000LL

/* libbpf defines these since 1.6. */
#ifndef likely
#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b)	  ((a) < (b) ? (a) : (b))

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/*
 * A global function is verified once, not once for each path that reaches it. In return the
 * verifier knows nothing of its arguments, so each begins by checking its pointers.
 */
#define __global __attribute__((noinline))

/* A store that is a full barrier. clang 14 cannot compile a fence or a release store. */
#define xchg(pointer, value) ((void)__sync_lock_test_and_set(pointer, value))

/* A store that others see after the stores before it, and before those after it. */
#if defined(__TARGET_ARCH_x86)
#define ordered_store(pointer, value)                                \
	do {                                                         \
		barrier();                                           \
		*(volatile typeof(*(pointer)) *)(pointer) = (value); \
		barrier();                                           \
	} while (0)
#else
#define ordered_store xchg
#endif

/* This orders no other access to memory. */
#define atomic_add(pointer, value) ((void)__sync_fetch_and_add(pointer, value))

#define array_map(name, value_type, flags)        \
	struct {                                  \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(map_flags, flags);         \
		__uint(max_entries, 1);           \
		__type(key, __u32);               \
		__type(value, value_type);        \
	} name SEC(".maps")

/* The kernel inlines this to a bounds check and a multiplication. */
static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* Masks an index for the verifier. Without the barrier, clang drops a mask that it knows is idle. */
static __always_inline __u64 bounded(__u64 index, __u64 power_of_two)
{
	barrier_var(index);
	return index & (power_of_two - 1);
}

/*
 * Returns 1 or 0 without a branch, which Linux 6.1's verifier would follow both ways. The loops
 * that use this are not unrolled, or their spills would overflow the BPF stack.
 */
static __always_inline __u64 is_equal(__u64 a, __u64 b)
{
	__u64 negated = -(a ^ b);

	barrier_var(negated);
	return ~((a ^ b) | negated) >> 63;
}
