/* SPDX-License-Identifier: MIT */
/* The cgroups' accounts for a past interval, from the history of a monitor or of snapshots. */
#pragma once

#include "model/accounts.h"
#include "query/source.h"

static inline bool selector_has_times(const struct selector *selector)
{
	return selector->from_ns || selector->to_ns || selector->last_ns;
}

/* Widens the selector's times to whole windows. Call source_focus() first. Logs its failures. */
int accounts_read_past(struct source *source, const struct selector *selector, __u32 max_depth,
		       struct accounts *ret);
