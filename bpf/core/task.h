/* SPDX-License-Identifier: MIT */
/* The task whose stack is being taken, and its memory. The unwinders reach both only through here. */
#pragma once

#include "core/common.h"

static __always_inline struct task_struct *sampled_task(void)
{
	return bpf_get_current_task_btf();
}

/* Returns 0, or an error after which all of *to is zeros. */
static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (void *)address);
}
