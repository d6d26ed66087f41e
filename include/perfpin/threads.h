/* SPDX-License-Identifier: MIT */
/*
 * What a monitor's task iterator writes to its reader: a sequence of items. docs/layout.md explains
 * how to read them. The BPF programs include this too.
 */
#ifndef PERFPIN_THREADS_H
#define PERFPIN_THREADS_H

#include <perfpin/waits.h>

#define PERFPIN_THREADS_VERSION 1

/* The iterator's pin in ROOT/NAME is this and the generation, in decimal. */
#define PERFPIN_THREADS_PIN "threads_"

/* The iterator stores its records in this many private rings, each of this many blocks. */
#define PERFPIN_THREAD_BANKS  4
#define PERFPIN_THREAD_BLOCKS 32

enum perfpin_thread_state {
	PERFPIN_THREAD_SLEEPING = PERFPIN_WAIT_SLEEPING,
	PERFPIN_THREAD_UNINTERRUPTIBLE = PERFPIN_WAIT_UNINTERRUPTIBLE,
	PERFPIN_THREAD_RUNNABLE = PERFPIN_WAIT_RUNNABLE,
	PERFPIN_THREAD_THROTTLED = PERFPIN_WAIT_THROTTLED,
	PERFPIN_THREAD_RUNNING, /* on a CPU, so its stack cannot be read */
	PERFPIN_THREAD_STOPPED, /* by a signal or a debugger */
};

enum perfpin_item_type {
	PERFPIN_ITEM_RECORDS = 1,
	PERFPIN_ITEM_THREAD,
	PERFPIN_ITEM_END, /* missing if the generation ended before the list did */
};

/* Skip an item of an unknown type, and any bytes of an item after the known ones. */
struct perfpin_item {
	__u16 size; /* in bytes, a multiple of 8, with this header */
	__u8 type;
	__u8 version; /* PERFPIN_THREADS_VERSION */
	__u32 bank;
};

/* The rest of this item is a copy of the bank's ring from that position on, within one block. */
struct perfpin_records_item {
	struct perfpin_item header;
	__u64 position;
};

struct perfpin_thread_item {
	struct perfpin_item header;
	__u64 record;	/* position of a count record, which leads to process and stacks */
	__u64 time_ns;	/* when the thread was looked at */
	__u64 since_ns; /* when it entered its state */
	__u32 tid;
	__u32 state; /* enum perfpin_thread_state */
	/* By enum perfpin_wait_state: what the store of waits would get if the thread ran now. */
	__u64 waited_ns[PERFPIN_WAIT_STATES];
};

#ifndef __cplusplus
PERFPIN_ASSERT_SIZE(perfpin_records_item, 16);
PERFPIN_ASSERT_SIZE(perfpin_thread_item, 72);
#endif

#endif /* PERFPIN_THREADS_H */
