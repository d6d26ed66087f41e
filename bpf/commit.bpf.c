// SPDX-License-Identifier: MIT
/*
 * The commit point. No system call can write a frozen map, and no signal can stop a program half
 * way, so the loader runs this to change the generation and what readers are told of it as one
 * step.
 */
#include "core/common.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

array_map(meta, struct perfpin_meta, BPF_F_MMAPABLE);
array_map(control, struct control, BPF_F_MMAPABLE);

#define GUARDED offsetof(struct perfpin_meta, generation)

SEC("syscall")
int perfpin_commit(const struct perfpin_meta *next)
{
	struct perfpin_meta *shared = array_at(&meta, 0);
	struct control *commit = array_at(&control, 0);
	__u32 sequence;

	if (!shared || !commit)
		return 1;
	sequence = commit->meta.sequence;
	if (bpf_probe_read_kernel(&commit->meta, sizeof(commit->meta), next))
		return 1;
	commit->meta.sequence = sequence + 2;
	xchg(&commit->generation, commit->meta.generation);

	/*
	 * Both exchanges pair with perfpin_reader_meta(), which copies until it sees one even
	 * sequence.
	 */
	xchg(&shared->sequence, sequence + 1);
	shared->magic = commit->meta.magic;
	shared->abi = commit->meta.abi;
	bpf_probe_read_kernel((void *)shared + GUARDED, sizeof(*shared) - GUARDED,
			      (void *)&commit->meta + GUARDED);
	xchg(&shared->sequence, sequence + 2);
	return 0;
}
