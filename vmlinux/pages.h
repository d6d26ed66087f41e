/* SPDX-License-Identifier: MIT */
/* The page allocator's flags, whose values have not changed since Linux 6.1, and a task's end. */
#pragma once

#include "vmlinux.h"

#define GFP_HIGHMEM    0x02U
#define GFP_MOVABLE    0x08U
#define GFP_WRITE      0x1000U
#define GFP_NOWARN     0x2000U
#define GFP_NOMEMALLOC 0x80000U

#define EXIT_DEAD 0x10

struct task_struct___exit_state {
	int exit_state;
} __attribute__((preserve_access_index));
