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

/* The wait that a bank is storing. */
struct wait_draft {
	struct perfpin_wait_record record; /* all but the count record in it */
	__u64 delay_us;
};
