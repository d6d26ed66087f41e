/* SPDX-License-Identifier: MIT */
/* Which version of the BPF programs a monitor runs. */
#pragma once

#include <stdbool.h>

#include <perfpin/abi.h>

/* Raise this in each release that changes bpf/. The first release's programs have version 0. */
#define PROGRAMS_VERSION 1

/* Records that meta->generation runs this binary's programs. */
static inline void programs_set_version(struct perfpin_meta *meta)
{
	meta->later[PERFPIN_META_PROGRAMS_VERSION] = PROGRAMS_VERSION;
	meta->later[PERFPIN_META_PROGRAMS_GENERATION] = meta->generation;
}

/*
 * Whether the first release has replaced a later release's programs with its own. It knows nothing
 * of the two words, and copies them unchanged into the generation that it starts.
 */
static inline bool programs_were_downgraded(const struct perfpin_meta *meta)
{
	return meta->generation && meta->later[PERFPIN_META_PROGRAMS_VERSION] &&
	       meta->later[PERFPIN_META_PROGRAMS_GENERATION] != meta->generation;
}

static inline __u64 programs_version(const struct perfpin_meta *meta)
{
	return programs_were_downgraded(meta) ? 0 : meta->later[PERFPIN_META_PROGRAMS_VERSION];
}
