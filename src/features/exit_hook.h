/* SPDX-License-Identifier: MIT */
/* Finds where a program can see an exiting thread that still has its memory. */
#pragma once

enum exit_hook {
	EXIT_HOOK_NONE,
	EXIT_HOOK_TRACEPOINT, /* sched_process_exit, from Linux 6.16 */
	EXIT_HOOK_KPROBE,
};

#define EXIT_KPROBE_FUNCTION "exit_mm_release"

#define EXIT_HOOK_MISSING \
	"exits are not recorded: before Linux 6.16 that needs a kprobe, which cannot be set"
#define EXIT_HOOK_FIX \
	"use a kernel with CONFIG_KPROBE_EVENTS and no lockdown, or start with --exits=no"

enum exit_hook probe_exit_hook(void);
