/* SPDX-License-Identifier: MIT */
/* What the programs for waits share with the loader alone. */
#pragma once

#include <perfpin/waits.h>

/* A function in the kernel's text, by its offset from _stext. */
struct text_range {
	__u64 start;
	__u64 size;
};

struct wait_settings {
	__u64 period_ns;
	struct text_range schedule;	 /* __schedule(), where a thread comes back to the CPU */
	struct text_range schedule_tail; /* where a new thread first does */
};

/* One absence from the CPU is these waits, in this order. Any of them can have no length. */
enum wait_part {
	WAIT_ASLEEP,
	WAIT_THROTTLED,
	WAIT_RUNNABLE,
	WAIT_PARTS,
};

/* The absence that has just ended on a bank's CPU. */
struct absence {
	__u64 task; /* struct task_struct *, which the CPU switched to at end_ns; or 0 */
	__u64 end_ns;
	__u64 lengths[WAIT_PARTS];
	__u64 weights[WAIT_PARTS]; /* 0 for a wait that is not to be stored */

	/* The wait that is being stored. The record's count is not used. */
	__u64 delay_us;
	struct perfpin_wait_record record;
};
