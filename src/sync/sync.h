/* SPDX-License-Identifier: MIT */
/* What a monitor needs from user space for each binary and module: an unwind table, and symbols. */
#pragma once

#include "sync/needed_files.h"
#include "sync/state.h"

/* Failures are only warnings: a monitor still samples without tables or symbols. */
void sync_run(struct sync_state *sync_state, const struct perfpin_meta *meta,
	      const struct sync_scope *scope);
