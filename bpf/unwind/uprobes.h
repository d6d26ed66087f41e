/* SPDX-License-Identifier: MIT */
/*
 * Unwinding through uprobes. A return probe replaces a function's return address with that of a
 * trampoline, and a probed instruction runs from a copy. The kernel keeps the real addresses.
 */
#pragma once

#include <uprobes.h>

#include "unwind/steps.h"

#define LONGEST_INSTRUCTION 15
#define TRAMPOLINE_SIZE	    32 /* at most */

static __always_inline const struct task_struct___uprobes *probed_task(void)
{
	const struct task_struct___uprobes *task = (void *)sampled_task();

	return bpf_core_field_exists(task->utask) && read_field(task, utask) ? task : NULL;
}

struct return_search {
	struct return_instance *next;
	struct walk *walk;
};

/*
 * The probed function's entry is the nearest one at or above the stack pointer. The list's order
 * does not tell, because longjmp() leaves stale entries and a signal can switch stacks.
 */
static long consider_return(__u32 index, struct return_search *search)
{
	struct return_instance *instance = search->next;
	struct walk *walk = search->walk;
	__u64 distance;

	if (!instance)
		return 1;
	distance = BPF_CORE_READ(instance, stack) + BARE_FRAME_SIZE - walk->sp;
	if (distance < walk->word) {
		walk->word = distance;
		walk->pc = caller_pc(BPF_CORE_READ(instance, orig_ret_vaddr));
	}
	search->next = BPF_CORE_READ(instance, next);
	return 0;
}

/* If walk->pc is in the kernel's uprobe page, moves it to the program's code and returns true. */
__global int step_out_of_uprobe(struct walk *walk)
{
	const struct task_struct___uprobes *task = probed_task();
	struct return_search search = { .walk = walk };
	struct uprobe_task *probes;
	__u64 copy;

	if (!walk || !task)
		return false;
	probes = BPF_CORE_READ(task, utask);
	copy = BPF_CORE_READ(probes, xol_vaddr);
	if (walk->is_innermost && copy && walk->pc - copy <= LONGEST_INSTRUCTION) {
		walk->pc += BPF_CORE_READ(probes, vaddr) - copy;
		return true;
	}
	if (walk->pc + !walk->is_innermost -
		    BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr) >=
	    TRAMPOLINE_SIZE)
		return false;

	search.next = BPF_CORE_READ(probes, return_instances);
	walk->word = MAX_FILE_OFFSET;
	bpf_loop(MAX_URETPROBE_DEPTH, consider_return, &search, 0);
	if (walk->word == MAX_FILE_OFFSET)
		return false;
	walk->sp += walk->word;
	walk->sp_is_exact = true;
	walk->is_innermost = false;
	return true;
}
