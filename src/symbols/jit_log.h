/* SPDX-License-Identifier: MIT */
/*
 * The code that a JIT has announced, in order. A JIT frees code and reuses its addresses, so a name
 * depends on the time of the sample too. All times are CLOCK_BOOTTIME.
 */
#pragma once

#include "base/base.h"

/* A log counts each entry as its name plus 32 bytes, and drops its older half beyond this. */
#define MAX_JIT_LOG_SIZE (384 * MIB)

/* The bounds of a time that is not known exactly. Both are inclusive. */
struct time_range {
	__u64 earliest_ns;
	__u64 latest_ns;
};

struct jit_code {
	__u64 start;
	__u64 end;
	struct time_range written;
	char *name;
};

/* A zeroed struct is an empty log. */
struct jit_log {
	struct jit_code *codes; /* oldest first */
	size_t count;
	size_t size;
	bool has_dropped; /* whether older entries are missing */
	bool is_timed;	  /* whether code is always announced before it runs */

	struct jit_index_entry *index; /* by address */
	size_t indexed;
};

int jit_log_add(struct jit_log *log, __u64 start, __u64 size, const char *name,
		struct time_range written);

/* Call this after adding entries, and before jit_log_find(). */
int jit_log_index(struct jit_log *log);

/*
 * Returns the name that the address had throughout that time, or NULL. It is valid until the log
 * changes.
 */
const char *jit_log_find(const struct jit_log *log, __u64 address, struct time_range sampled);

void jit_log_clear(struct jit_log *log);
