/* SPDX-License-Identifier: MIT */
/* The sizes of the task iterator's maps. It is part of every monitor that records waits. */
#pragma once

#include <perfpin/abi.h>

/* waits is the layout of the store of waits. */
struct perfpin_layout threads_layout(const struct perfpin_layout *waits);
__u64 threads_memory(const struct perfpin_layout *waits);
