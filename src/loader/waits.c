// SPDX-License-Identifier: MIT
/* Loads and attaches the programs of -e off-cpu. */
#include "reader/waits.h"

#include <bpf/bpf.h>

#include "base/log.h"
#include "features/checks.h"
#include "features/kernel_types.h"
#include "features/probes.h"
#include "features/wait_hooks.h"
#include "loader/monitor.h"
#include "symbols/symtab_file.h"

#include "bpf/shared/waits.h"

#include "waits.skel.h"

DEFINE_RELEASE(destroy_skeleton, struct waits_bpf *, waits_bpf__destroy)

/* A monitor that has other events goes on without this one. */
static int explain_missing_hook(const struct perfpin_config *config, int err)
{
	const struct finding finding = wait_hook_failure(err);

	if (!config_has_perf_events(config))
		return log_error(err, "%s; %s", finding.detail, finding.fix);
	log_warning("%s; %s", finding.detail, finding.fix);
	return STORE_UNSUPPORTED;
}

/* Returns an empty range if kallsyms hides the addresses. */
static struct text_range find_range(const struct perfpin_meta *meta,
				    const struct sampler_settings *settings, const char *name)
{
	struct kernel_function function;
	struct code_range cached;

	if (!settings->kernel_text)
		return (struct text_range){};
	/* The scheduler is at the end of /proc/kallsyms, which is slow to read. */
	if (!table_find_function(open_kernel_symbols(meta, meta->cache), meta->boot_id, name,
				 &cached))
		return (struct text_range){ .start = cached.start,
					    .size = cached.end - cached.start };
	if (kernel_find_function(name, &function))
		return (struct text_range){};
	return (struct text_range){ .start = function.address - settings->kernel_text,
				    .size = function.size };
}

/*
 * The task iterator needs this map, and is loaded meanwhile. Task storage must have types, but
 * nothing can list its values, so an array of bytes will do.
 */
static int create_stamps(const struct bpf_map *map)
{
	AUTO(free_btf) struct btf *types = btf__new_empty();
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = bpf_map__map_flags(map));
	int key, byte, value, err;

	if (!types)
		return -ENOMEM;
	key = btf__add_int(types, "int", sizeof(int), BTF_INT_SIGNED);
	byte = btf__add_int(types, "unsigned char", 1, 0);
	value = btf__add_array(types, key, byte, bpf_map__value_size(map));
	err = value < 0 ? value : btf__load_into_kernel(types);
	if (err)
		return err;
	opts.btf_fd = btf__fd(types);
	opts.btf_key_type_id = key;
	opts.btf_value_type_id = value;
	return bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
			      bpf_map__value_size(map), 0, &opts);
}

static int load_waits(struct monitor *monitor, struct store *store,
		      const struct sampler_settings *settings)
{
	AUTO(destroy_skeleton) struct waits_bpf *skel = NULL;
	struct wait_settings *wait_settings;
	bool is_kprobe;
	int err = probe_wait_hook(&is_kprobe);

	if (err)
		return explain_missing_hook(&monitor->meta.config, err);
	skel = waits_bpf__open_opts(probe_open_opts());
	if (!skel)
		return explain_failure(negative_errno(), "cannot open the BPF programs for waits");
	skel->rodata->settings = *settings;
	wait_settings = &skel->rodata->wait_settings;
	wait_settings->period_ns = wait_period_ns(&monitor->meta.config);
	wait_settings->schedule =
		find_range(&monitor->meta, settings, is_kprobe ? WAIT_KPROBE : "__schedule");
	if (!is_kprobe)
		wait_settings->schedule_tail =
			find_range(&monitor->meta, settings, "schedule_tail");

	bpf_program__set_autoload(skel->progs.perfpin_return, !is_kprobe);
	bpf_program__set_autoload(skel->progs.perfpin_resume, is_kprobe);
	bpf_program__set_autoload(skel->progs.perfpin_woken,
				  is_kprobe || probe_needs_wakeup_hook());
	bpf_program__set_autoattach(skel->progs.perfpin_resume, false);
	bpf_program__set_autoattach(skel->progs.perfpin_seed, false);
	bpf_map__set_max_entries(skel->maps.absences, store->layout.banks);
	if (store->fds[STORE_MAP_PRIVATE] < 0) {
		const int stamps = create_stamps(skel->maps.stamps);

		if (stamps < 0)
			return explain_failure(stamps, "cannot create the maps for waits");
		store->fds[STORE_MAP_PRIVATE] = stamps;
	}
	return store_load_begin(monitor, store, TAKE_PTR(skel->obj));
}

static int attach_waits(struct monitor *monitor, struct store *store)
{
	const struct bpf_program *kprobe =
		bpf_object__find_program_by_name(store->object, "perfpin_resume");
	const struct bpf_program *seed =
		bpf_object__find_program_by_name(store->object, "perfpin_seed");
	struct kernel_function function;
	int err;

	if (bpf_program__autoload(kprobe)) {
		err = kernel_find_function(WAIT_KPROBE, &function);
		if (err)
			return log_errno(err, "cannot find " WAIT_KPROBE " in /proc/kallsyms");
		err = store_attach_kprobe(monitor, store, kprobe, function.name);
		if (err)
			return err;
	}
	err = run_iterator(bpf_program__fd(seed), NULL);
	return err ? explain_failure(err, "cannot list the threads") : 0;
}

const struct store_loader waits_loader = {
	.load = load_waits,
	.attach = attach_waits,
	.private_map = "stamps",
};
