/* SPDX-License-Identifier: MIT */
/*
 * How the store PERFPIN_STORE_WAITS records time off the CPU. docs/layout.md explains how to read
 * it. The BPF programs include this too.
 *
 * A thread's absence from the CPU is split into one wait for each state that it went through. A
 * wait of at least the period is recorded with its length as its weight. A briefer one is sampled
 * with a probability of length / period, and then weighs a period.
 */
#ifndef PERFPIN_WAITS_H
#define PERFPIN_WAITS_H

#include <perfpin/abi.h>

enum perfpin_wait_state {
	PERFPIN_WAIT_SLEEPING,
	PERFPIN_WAIT_UNINTERRUPTIBLE,
	PERFPIN_WAIT_RUNNABLE,	/* waiting for a CPU */
	PERFPIN_WAIT_THROTTLED, /* by a CPU quota */
	PERFPIN_WAIT_STATES,
};

/* Indices in perfpin_config.later. */
enum perfpin_wait_setting {
	PERFPIN_CONFIG_WAITS = 0,	/* 1 with -e off-cpu */
	PERFPIN_CONFIG_WAIT_PERIOD = 1, /* in nanoseconds, or 0 to follow the monitor's rate */
};

/* An index in perfpin_drops.reserved: the start of the wait was not seen. */
#define PERFPIN_DROP_UNSTAMPED 1

/* The thread that ended a sleep. All zeros for an interrupt, a brief wait, or another state. */
struct perfpin_waker {
	__u32 pid;
	__u32 tid;
	char comm[PERFPIN_COMM_SIZE]; /* padded with zeros */
};

/*
 * The details of an entry. A window's entry has only that window's part of its waits. A sample is
 * a whole wait, which lasted for entry.weight and ended delay_us before entry.time_ns.
 */
struct perfpin_wait {
	__u32 state;	/* enum perfpin_wait_state */
	__u32 delay_us; /* from the end of the wait until the thread ran; 0 in a window's entry */
	struct perfpin_waker waker;
};

/* Each count record of the store. Its own window is the one in which the thread ran again. */
struct perfpin_wait_record {
	struct perfpin_count_record count;
	__u32 state;
	__u32 reserved;
	__u32 first_window; /* in which its waits began */
	__u32 last_window;  /* in which they ended */
	struct perfpin_waker waker;
	/*
	 * The parts of the weight in the first and in the last window, if those differ. Each window
	 * between them has its length times the count. Both grow in place.
	 */
	__u64 first_ns;
	__u64 last_ns;
};

/* Each slot of the store's flight recorder. It has delay_us in the place of the pid. */
struct perfpin_wait_sample {
	__u64 time_ns; /* when the thread ran again */
	__u64 weight;
	__u64 record;
	__u32 delay_us;
	__u32 tid;
};

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_wait, 32);
PERFPIN_ASSERT_SIZE(perfpin_wait_record, 112);
PERFPIN_ASSERT_SIZE(perfpin_wait_sample, sizeof(struct perfpin_sample));
#endif

#endif /* PERFPIN_WAITS_H */
