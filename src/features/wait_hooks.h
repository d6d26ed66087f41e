/* SPDX-License-Identifier: MIT */
/* Finds where this kernel lets a program run when a thread is back on the CPU. Does not log. */
#pragma once

#include "features/checks.h"
#include "symbols/kernel.h"

/* The function to put a kprobe on. The compiler may have given its name a suffix. */
#define WAIT_KPROBE "finish_task_switch"

/* Returns -EOPNOTSUPP if there is no such place, and -EACCES if it needs more privilege. */
int probe_wait_hook(bool *ret_is_kprobe);

/* The opposite of splits_by_run_delay() in the programs. */
bool probe_needs_wakeup_hook(void);

/* Describes an error of probe_wait_hook(). */
struct finding wait_hook_failure(int err);

/* For `doctor`. */
void check_wait_hook(struct finding *finding, const char *root);
