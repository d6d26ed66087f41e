/* SPDX-License-Identifier: MIT */
/* Sends the reader what has been added to the workspace's ring, and then the thread. */
#pragma once

#include <tasks.h>

#include "store/ring.h"

/* The kernel buffers eight pages for a reader, and all that one thread adds has to fit. */
#define MAX_UNSENT_BLOCKS 7
#define MAX_UNSENT	  (MAX_UNSENT_BLOCKS * (__u64)PERFPIN_BLOCK_SIZE)

static __always_inline struct perfpin_item item_header(__u8 type, __u32 size, __u32 bank)
{
	return (struct perfpin_item){
		.size = size, .type = type, .version = PERFPIN_THREADS_VERSION, .bank = bank
	};
}

/* Builds the item of the ring from position on in the staging area. Returns its size, or 0. */
__global __u32 stage_records(struct sample *sample, __u64 position)
{
	const struct perfpin_block *block;
	struct perfpin_records_item *item;
	const struct writer *writer;
	__u64 size;

	if (!sample || !(writer = array_at(&writers, sample->bank)) ||
	    position >= writer->profile_head || !(block = ring_block(sample, writer, position)))
		return 0;
	size = PERFPIN_BLOCK_SIZE - position % PERFPIN_BLOCK_SIZE;
	size = 1 + bounded(MIN(size, writer->profile_head - position) - 1, PERFPIN_BLOCK_SIZE);
	item = (void *)&staging[bounded(sample->bank, WORKSPACES) * STAGING_SIZE];
	item->header = item_header(PERFPIN_ITEM_RECORDS, sizeof(*item) + size, sample->bank);
	item->position = position;
	bpf_probe_read_kernel(item + 1, size, (const char *)block + position % PERFPIN_BLOCK_SIZE);
	return item->header.size;
}

/* If the reader's buffer overflows, the kernel drops this output and runs the program again. */
static __always_inline void send_thread(struct seq_file *seq, struct workspace *workspace,
					struct sample *sample)
{
	__u64 position = workspace->sent;

	for (__u32 i = 0; i <= MAX_UNSENT_BLOCKS; i++) {
		__u64 size = stage_records(sample, position);

		barrier_var(size);
		if (!size || size > STAGING_SIZE)
			break;
		if (bpf_seq_write(seq, &staging[bounded(sample->bank, WORKSPACES) * STAGING_SIZE],
				  size))
			return;
		position += size - sizeof(struct perfpin_records_item);
	}
	workspace->item.header =
		item_header(PERFPIN_ITEM_THREAD, sizeof(workspace->item), sample->bank);
	if (!bpf_seq_write(seq, &workspace->item, sizeof(workspace->item)))
		workspace->sent = position;
}

static __always_inline void send_end(struct seq_file *seq)
{
	const struct perfpin_item end = item_header(PERFPIN_ITEM_END, sizeof(end), 0);

	bpf_seq_write(seq, &end, sizeof(end));
}
