/* SPDX-License-Identifier: MIT */
/* The sampled pages that have not been freed yet. The map is pinned, so its layout is frozen. */
#pragma once

#include <perfpin/abi.h>
#include <perfpin/growth.h>

#define PAGE_SET_WAYS 8

/* Where a page's sample is, and whose page it is. */
struct sampled_page {
	__u64 time_ns;
	__u64 record; /* the position of its count record */
	__u64 sample; /* its position in the flight recorder */
	__u64 leader; /* struct task_struct *, and its start_time */
	__u64 start_ns;
	__u32 bank;
	__u32 bytes;
};

/* The keys come first and together, because each page that the host frees is looked for in them. */
struct page_set {
	__u64 keys[PAGE_SET_WAYS]; /* struct page *, or 0 */
	struct sampled_page pages[PAGE_SET_WAYS];
};

PERFPIN_ASSERT_SIZE(page_set, 448);

#define PAGE_SETS(layout) ((__u64)(layout)->banks * (layout)->profile_blocks * 2)
