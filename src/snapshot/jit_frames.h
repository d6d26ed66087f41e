/* SPDX-License-Identifier: MIT */
/* Names a snapshot's JIT frames. One address can have another name in each process and row. */
#pragma once

#include "snapshot/builder.h"

/* Call it after builder_name_frames(). A row that gains names gets a new stack. */
void builder_name_jit_frames(struct snapshot_builder *builder);
