/* SPDX-License-Identifier: MIT */
/* Compiles a monitor's scope and --filter for the kernel. docs/filters.md has the language. */
#pragma once

#include "base/base.h"

#include "bpf/shared/private.h"

/* If config->filter has an error, this logs the error with its column. */
int filter_compile(const struct perfpin_config *config, struct filter *ret);

/* Sets config->filter from the value of a key or flag. Logs what is wrong with it. */
int filter_set_typed(struct perfpin_config *config, const char *typed);

/* Narrows config->filter to one process. */
int filter_add_pid(struct perfpin_config *config, __u32 pid);
