/* SPDX-License-Identifier: MIT */
#pragma once

#include <perfpin/perfpin.h>

struct cost {
	__u64 samples;
	__u64 weight; /* the sum of the periods; percentages use it, since a period can change */
};

static inline void cost_add(struct cost *cost, const struct perfpin_entry *entry)
{
	cost->samples += entry->count;
	cost->weight += entry->weight;
}
