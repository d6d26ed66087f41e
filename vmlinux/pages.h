/* SPDX-License-Identifier: MIT */
/* The page allocator's flags, whose values have not changed since Linux 6.1, and who owns a page. */
#pragma once

#include "vmlinux.h"

#define GFP_HIGHMEM    0x02U
#define GFP_MOVABLE    0x08U
#define GFP_WRITE      0x1000U
#define GFP_NOWARN     0x2000U
#define GFP_NOMEMALLOC 0x80000U

struct mm_struct___users {
	struct {
		int counter;
	} __attribute__((preserve_access_index)) mm_users;
} __attribute__((preserve_access_index));
