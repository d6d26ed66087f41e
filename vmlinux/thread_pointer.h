/* SPDX-License-Identifier: MIT */
/* The thread pointer of user space, as the kernel last saved it. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
#if defined(__TARGET_ARCH_x86)
	unsigned long fsbase;
#define THREAD_POINTER thread.fsbase
#else
	struct {
		unsigned long tp_value;
	} uw;
#define THREAD_POINTER thread.uw.tp_value
#endif
};

struct signal_struct___threads {
	int nr_threads;
};

struct task_struct___threads {
	struct signal_struct___threads *signal;
	struct thread_struct thread;
};

#pragma clang attribute pop
