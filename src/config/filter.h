/* SPDX-License-Identifier: MIT */
/* Compiling a monitor's scope and --filter for the kernel. docs/filters.md has the language. */
#pragma once

#include "base/base.h"

#include "bpf/shared/private.h"

/* Logs what is wrong with config->filter, and where. */
int filter_compile(const struct perfpin_config *config, struct filter *ret);

/* Narrows config->filter to one process. */
int filter_add_pid(struct perfpin_config *config, __u32 pid);
