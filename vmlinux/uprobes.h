/* SPDX-License-Identifier: MIT */
/* The kernel's state of uprobes. The fields of task and mm are absent without CONFIG_UPROBES. */
#pragma once

#include "vmlinux.h"

#define MAX_URETPROBE_DEPTH 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct return_instance {
	unsigned long stack; /* the stack pointer at the function's entry */
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	unsigned long vaddr;	 /* of the probed instruction */
	unsigned long xol_vaddr; /* of its copy, while that is being single-stepped */
	struct return_instance *return_instances;
};

struct xol_area {
	unsigned long vaddr; /* the return trampoline is at its start */
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct___uprobes {
	struct uprobes_state uprobes_state;
};

struct task_struct___uprobes {
	struct mm_struct___uprobes *mm;
	struct uprobe_task *utask;
};

#pragma clang attribute pop
