/* SPDX-License-Identifier: MIT */
/* The settings of -e memory-growth. */
#pragma once

#include <perfpin/abi.h>
#include <perfpin/growth.h>

#include "base/base.h"

static inline bool growth_is_wanted(const struct perfpin_config *config)
{
	return config->later[PERFPIN_CONFIG_GROWTH_PERIOD];
}

/* See struct store_policy. */
int growth_parse_event(struct perfpin_config *values, const char *suffix);
__u64 growth_extra_memory(const struct perfpin_layout *layout);
