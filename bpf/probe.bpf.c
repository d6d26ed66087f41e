// SPDX-License-Identifier: MIT
/* Runs the sampler's mapping lookup on the loader, which knows what the answer must be. */
#include "lookup.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

array_map(lookups, struct lookup, 0);

SEC("syscall")
int perfpin_probe(struct lookup_probe *probe)
{
	struct lookup *l = array_at(&lookups, 0);
	int result;

	if (!l)
		return LOOKUP_BUSY;
	result = lookup_checked(l, probe->address);
	probe->start = l->start;
	probe->end = l->end;
	probe->page_offset = l->page_offset;
	return result;
}
