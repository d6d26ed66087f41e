// SPDX-License-Identifier: MIT
#include "config/threads.h"

#include "config/layout.h"

#include "bpf/shared/threads.h"

struct perfpin_layout threads_layout(const struct perfpin_layout *waits)
{
	struct perfpin_layout layout = { .banks = WORKSPACES,
					 .events = 1,
					 .pool_words = waits->pool_words };

	layout_set_blocks(&layout, PERFPIN_THREAD_BLOCKS);
	layout.sample_slots = 1; /* it has no flight recorder, but a map cannot be empty */
	return layout;
}

__u64 threads_memory(const struct perfpin_layout *waits)
{
	const struct perfpin_layout layout = threads_layout(waits);
	const size_t page_size = getpagesize();

	/* A header for the map of workspaces, and for the variables a header and a last page. */
	return layout_store_memory(&layout, page_size) +
	       WORKSPACES * (sizeof(struct workspace) + STAGING_SIZE) + 3 * page_size;
}
