// SPDX-License-Identifier: MIT
#include "query/runtime_shares.h"

static struct runtime_share *find_share(struct runtime_shares *shares,
					const struct perfpin_runtime_stack *runtime)
{
	struct runtime_share *share = shares->of, *end = shares->of + shares->count;

	for (; share < end; share++) {
		const int order = strncmp(share->name, runtime->name, PERFPIN_RUNTIME_NAME_SIZE);

		if (!order)
			return share;
		if (order > 0)
			break;
	}
	if (shares->count == MAX_RUNTIME_SHARES)
		return NULL;
	memmove(share + 1, share, (end - share) * sizeof(*share));
	shares->count++;
	*share = (struct runtime_share){ .language = runtime->language };
	snprintf(share->name, sizeof(share->name), "%s", runtime->name);
	return share;
}

void runtime_shares_add(struct runtime_shares *shares, const struct perfpin_entry *entry)
{
	const __u32 end = entry->runtime.end;
	struct runtime_share *share;

	if (end == PERFPIN_RUNTIME_ABSENT || !entry->count)
		return;
	share = find_share(shares, &entry->runtime);
	if (!share)
		return;
	share->samples += entry->count;
	share->by_end[end < PERFPIN_RUNTIME_ENDS ? end : PERFPIN_RUNTIME_BROKEN] += entry->count;
}

static int add_entry(const struct perfpin_entry *entry, void *shares)
{
	runtime_shares_add(shares, entry);
	return 0;
}

void runtime_shares_read(struct runtime_shares *shares, struct perfpin_reader *reader)
{
	shares->was_read = perfpin_reader_counts(reader, 0, UINT64_MAX, add_entry, shares) == 0;
}
