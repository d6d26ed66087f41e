/* SPDX-License-Identifier: MIT */
/* The size of the store of exits. */
#pragma once

#include "base/base.h"

#include "bpf/shared/exits.h"

bool exits_are_wanted(const struct perfpin_config *config);

/* Takes a bank for each CPU. In the result, sample_slots counts both of a bank's rings. */
void exits_adjust_layout(struct perfpin_layout *layout, __u64 blocks);

struct exit_settings exits_settings(const struct perfpin_layout *layout);
__u64 exits_extra_memory(const struct perfpin_layout *layout);
