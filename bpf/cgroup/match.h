/* SPDX-License-Identifier: MIT */
/* Matches a cgroup's path against the scope and the filter's patterns. */
#pragma once

#include "core/expression.h"
#include "core/paths.h"

/* Leaves in s->filter.match what the sample's cgroup matches. Returns 0 or -1. */
__global int match_cgroup(struct scratch *s)
{
	if (!s || path_of_cgroup(&s->builder, s->sample.cgroup))
		return -1;
	filter_match_cgroup(&settings.filter, s->builder.path.text, &s->filter.match);
	return 0;
}
