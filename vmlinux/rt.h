/* SPDX-License-Identifier: MIT */
/* The kernel types that differ with CONFIG_PREEMPT_RT. */
#pragma once

#include "types.h"

#define RWBASE_WRITER_BIAS (1 << 30) /* the value of readers while a writer holds the lock */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rwbase_rt {
	struct {
		int counter;
	} readers;
};

struct rw_semaphore___rt {
	struct rwbase_rt rwbase;
};

#pragma clang attribute pop
