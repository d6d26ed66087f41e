// SPDX-License-Identifier: MIT
/* Loads the programs that record exits, and the one that finishes their saved stacks. */
#include "config/exits.h"

#include <bpf/bpf.h>

#include "base/log.h"
#include "features/exit_hook.h"
#include "features/probes.h"
#include "loader/monitor.h"
#include "reader/programs.h"

#include "exits.skel.h"
#include "exits_finish.skel.h"

DEFINE_RELEASE(destroy_exits, struct exits_bpf *, exits_bpf__destroy)
DEFINE_RELEASE(destroy_finish, struct exits_finish_bpf *, exits_finish_bpf__destroy)

static void adapt_settings(struct sampler_settings *settings)
{
	settings->layout.sample_slots /= sample_rings_per_bank(PERFPIN_STORE_EXITS);
}

static int size_maps(struct exits_bpf *skel, const struct perfpin_layout *layout)
{
	const struct exit_settings *settings = &skel->rodata->exit_settings;
	const struct {
		struct bpf_map *map;
		__u32 entries;
	} maps[] = {
		{ .map = skel->maps.exit_states, .entries = layout->banks },
		{ .map = skel->maps.pages, .entries = FIRST_EXIT_PAGE(*settings, layout->banks) },
	};
	int err = 0;

	for_each_row(row, maps)
		if (!err)
			err = bpf_map__set_max_entries(row->map, row->entries);
	return err;
}

static int load_exits(struct monitor *monitor, struct store *store,
		      const struct sampler_settings *settings)
{
	AUTO(destroy_exits) struct exits_bpf *skel = exits_bpf__open_opts(probe_open_opts());
	const enum exit_hook hook = probe_exit_hook();
	int err;

	if (!skel)
		return log_errno(negative_errno(), "cannot open the BPF programs for exits");
	skel->rodata->settings = *settings;
	adapt_settings(&skel->rodata->settings);
	skel->rodata->exit_settings = exits_settings(&store->layout);
	skel->rodata->exit_settings.uses_kprobe = hook == EXIT_HOOK_KPROBE;
	err = size_maps(skel, &store->layout);
	if (err)
		return log_errno(err, "cannot size the maps for exits");
	if (hook == EXIT_HOOK_NONE) {
		log_warning(EXIT_HOOK_MISSING "; " EXIT_HOOK_FIX);
		return STORE_UNSUPPORTED;
	}
	bpf_program__set_autoload(skel->progs.perfpin_death, hook == EXIT_HOOK_TRACEPOINT);
	bpf_program__set_autoload(skel->progs.perfpin_skipped, hook == EXIT_HOOK_TRACEPOINT);
	bpf_program__set_autoload(skel->progs.perfpin_death_kp, hook == EXIT_HOOK_KPROBE);
	bpf_program__set_autoattach(skel->progs.perfpin_death_kp, false);
	return store_load_begin(monitor, store, TAKE_PTR(skel->obj));
}

static int attach_exits(struct monitor *monitor, struct store *store)
{
	const struct bpf_program *kprobe =
		bpf_object__find_program_by_name(store->object, "perfpin_death_kp");

	if (!bpf_program__autoload(kprobe))
		return 0;
	return store_attach_kprobe(monitor, store, kprobe, EXIT_KPROBE_FUNCTION);
}

const struct store_loader exits_loader = {
	.load = load_exits,
	.attach = attach_exits,
	.private_map = "pages",
};

/* The runtimes' frames were taken from the live process, and the copy cannot add to them. */
static int load_finisher(struct monitor *monitor, struct store *store,
			 struct exits_finish_bpf **ret)
{
	AUTO(destroy_finish) struct exits_finish_bpf *skel = NULL;
	int err;

	probes_init();
	skel = exits_finish_bpf__open_opts(probe_open_opts());
	if (!skel)
		return negative_errno();
	err = monitor_make_settings(monitor, &skel->rodata->settings);
	if (err)
		return err;
	store_settings(&store->layout, &skel->rodata->settings);
	adapt_settings(&skel->rodata->settings);
	skel->rodata->settings.runtimes = 0;
	skel->rodata->exit_settings = exits_settings(&store->layout);
	err = store_prepare_object(monitor, store, skel->obj);
	if (!err)
		err = bpf_object__load(skel->obj);
	if (!err)
		*ret = TAKE_PTR(skel);
	return err;
}

/* A stack whose bank is busy is left for the next pass. */
static int run_finisher(const struct exits_finish_bpf *skel, __u32 bank, __u32 index)
{
	const __u64 arguments[] = { bank, index };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(bpf_program__fd(skel->progs.perfpin_finish), &run);
}

static int finish_stacks(struct monitor *monitor, struct store *store, __u32 catalog_serial)
{
	const struct exit_settings settings = exits_settings(&store->layout);
	AUTO(destroy_finish) struct exits_finish_bpf *skel = NULL;
	AUTO(array_unmap) struct mapped_array pages = {};
	int err = array_map(store->fds[STORE_MAP_PRIVATE], PROT_READ, &pages);

	if (err)
		return err;
	if (pages.entries != FIRST_EXIT_PAGE(settings, store->layout.banks))
		return -EBADMSG;
	for (__u32 i = 0; !err && i < store->layout.banks * settings.saved_stacks; i++) {
		const __u32 bank = i / settings.saved_stacks, index = i % settings.saved_stacks;
		const union exit_page *page =
			(union exit_page *)pages.base + FIRST_EXIT_PAGE(settings, bank) + index;

		if (!page->stack.record || page->stack.catalog_serial == catalog_serial)
			continue;
		if (!skel)
			err = load_finisher(monitor, store, &skel);
		if (!err)
			err = run_finisher(skel, bank, index);
	}
	return err;
}

void monitor_finish_stacks(struct monitor *monitor)
{
	struct store *store = &monitor->stores[PERFPIN_STORE_EXITS];
	AUTO(array_unmap) struct mapped_array catalog = {};
	const struct catalog_entry *first;
	int err;

	if (!store->layout.banks || !monitor->meta.layout.pool_words ||
	    programs_version(&monitor->meta) > PROGRAMS_VERSION)
		return;
	err = array_map(monitor->fds[OBJECT_CATALOG], PROT_READ, &catalog);
	first = catalog.base;
	if (!err)
		err = finish_stacks(monitor, store, first->table.serial);
	if (err)
		log_warning("cannot finish the stacks of the exits of monitor '%s' (%s)",
			    monitor->meta.name, strerror(-err));
}
