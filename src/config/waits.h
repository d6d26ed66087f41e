/* SPDX-License-Identifier: MIT */
/* The settings of -e off-cpu. */
#pragma once

#include <perfpin/waits.h>

#include "base/base.h"

static inline bool waits_are_wanted(const struct perfpin_config *config)
{
	return config->later[PERFPIN_CONFIG_WAITS];
}

/* suffix is what follows the event's name. Logs what is wrong and returns -EUSAGE. */
int waits_parse_event(struct perfpin_config *values, const char *suffix);

/* The threads' stamps are not in this: the kernel allocates and frees each with its thread. */
__u64 waits_extra_memory(const struct perfpin_layout *layout);
