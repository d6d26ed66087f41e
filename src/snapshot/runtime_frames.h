/* SPDX-License-Identifier: MIT */
/* Storing the frames of interpreters and VMs. */
#pragma once

#include "snapshot/builder.h"

/* Stores the frames. Returns what refers to them, still without its stack, or zeros for none. */
struct snapshot_runtime_stack builder_intern_runtime(struct snapshot_builder *builder,
						     const struct perfpin_runtime_stack *runtime);

/* Gives those frames to the stack that was appended last. */
void builder_attach_runtime(struct snapshot_builder *builder, __u32 stack,
			    struct snapshot_runtime_stack runtime);

/* Returns what a stack has been given, in the same form. */
struct snapshot_runtime_stack builder_runtime_of(const struct snapshot_builder *builder,
						 __u32 stack);
