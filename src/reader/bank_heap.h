/* SPDX-License-Identifier: MIT */
/* A binary min-heap of banks, by the time of their next sample, and then by their number. */
#pragma once

#include "base/base.h"

struct bank_heap_entry {
	__u64 time_ns;
	__u32 bank;
};

struct bank_heap {
	struct bank_heap_entry *entries; /* has room for every bank; the first is the earliest */
	size_t count;
};

/* Has no branch, because which of two CPUs comes next cannot be predicted. */
static inline bool bank_heap_precedes(struct bank_heap_entry a, struct bank_heap_entry b)
{
	return (a.time_ns < b.time_ns) | ((a.time_ns == b.time_ns) & (a.bank < b.bank));
}

static inline void bank_heap_add(struct bank_heap *heap, __u32 bank, __u64 time_ns)
{
	const struct bank_heap_entry added = { .time_ns = time_ns, .bank = bank };
	size_t at = heap->count++;

	for (; at && bank_heap_precedes(added, heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
		heap->entries[at] = heap->entries[(at - 1) / 2];
	heap->entries[at] = added;
}

static inline void bank_heap_replace_first(struct bank_heap *heap, struct bank_heap_entry entry)
{
	struct bank_heap_entry *entries = heap->entries;
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count)
			child += bank_heap_precedes(entries[child + 1], entries[child]);
		if (!bank_heap_precedes(entries[child], entry))
			break;
		entries[at] = entries[child];
	}
	entries[at] = entry;
}

static inline void bank_heap_delay_first(struct bank_heap *heap, __u64 time_ns)
{
	bank_heap_replace_first(heap, (struct bank_heap_entry){ .time_ns = time_ns,
								.bank = heap->entries[0].bank });
}

static inline void bank_heap_remove_first(struct bank_heap *heap)
{
	bank_heap_replace_first(heap, heap->entries[--heap->count]);
}
