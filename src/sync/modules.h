/* SPDX-License-Identifier: MIT */
/* Telling the sampler where kernel modules lie, and caching their symbols. */
#pragma once

#include "sync/state.h"

void modules_sync(const struct sync_state *sync_state, const struct perfpin_meta *meta,
		  const char *directory);
