// SPDX-License-Identifier: MIT
/* Loads the programs of -e memory-growth. */
#include "features/checks.h"
#include "features/probes.h"
#include "loader/monitor.h"

#include "bpf/shared/growth.h"

#include "memory.skel.h"

DEFINE_RELEASE(destroy_skeleton, struct memory_bpf *, memory_bpf__destroy)

static int load_growth(struct monitor *monitor, struct store *store,
		       const struct sampler_settings *settings)
{
	AUTO(destroy_skeleton) struct memory_bpf *skel = memory_bpf__open_opts(probe_open_opts());

	if (!skel)
		return explain_failure(negative_errno(),
				       "cannot open the BPF programs for memory growth");
	skel->rodata->settings = *settings;
	skel->rodata->period_bytes = monitor->meta.config.later[PERFPIN_CONFIG_GROWTH_PERIOD];
	bpf_map__set_max_entries(skel->maps.sampled_pages, PAGE_SETS(&store->layout));
	return store_load_begin(monitor, store, TAKE_PTR(skel->obj));
}

const struct store_loader growth_loader = {
	.load = load_growth,
	.private_map = "sampled_pages",
};
