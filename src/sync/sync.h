/* SPDX-License-Identifier: MIT */
/* What a monitor needs from user space for each binary and module: an unwind table, and symbols. */
#pragma once

#include "sync/needed_files.h"
#include "sync/state.h"

/* What it cannot do gets a warning: a monitor works without. */
void sync_run(struct sync_state *sync_state, const struct perfpin_meta *meta,
	      const struct sync_scope *scope);
