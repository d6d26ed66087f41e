/* SPDX-License-Identifier: MIT */
/* How many of each runtime's samples have its frames, and why the others do not. */
#pragma once

#include <perfpin/perfpin.h>

#include "base/base.h"

/* Further runtimes or versions are not counted. */
#define MAX_RUNTIME_SHARES 24

struct runtime_share {
	char name[PERFPIN_RUNTIME_NAME_SIZE + 1];
	enum perfpin_language language;
	__u64 samples;
	__u64 by_end[PERFPIN_RUNTIME_ENDS];
};

/* In order of name. A zeroed struct is empty. */
struct runtime_shares {
	struct runtime_share of[MAX_RUNTIME_SHARES];
	size_t count;
	bool was_read; /* by runtime_shares_read() */
};

void runtime_shares_add(struct runtime_shares *shares, const struct perfpin_entry *entry);

/* Adds every sample that the reader still has, which is too slow for a list of monitors. */
void runtime_shares_read(struct runtime_shares *shares, struct perfpin_reader *reader);
