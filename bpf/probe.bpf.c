// SPDX-License-Identifier: MIT
/* Runs the sampler's mapping lookup on the loader: to test it, and to learn a file's identity. */
#include "core/file_id.h"
#include "core/vma_lookup.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

array_map(lookups, struct lookup, 0);

SEC("syscall")
int perfpin_probe(struct lookup_probe *probe)
{
	struct lookup *l = array_at(&lookups, 0);
	struct perfpin_file_id id = {};
	const struct file *file;
	int result;

	if (!l)
		return LOOKUP_BUSY;
	result = lookup_checked(l, probe->address);
	probe->start = l->start;
	probe->end = l->end;
	probe->page_offset = l->page_offset;
	file = (void *)l->file;
	read_file_id(&id, BPF_CORE_READ(file, f_inode));
	probe->file = id;
	probe->attributes = read_file_attributes(file);
	return result;
}
