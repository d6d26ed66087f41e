// SPDX-License-Identifier: MIT
/* Loads the BPF programs, and creates or reuses their maps. */
#include <fcntl.h>
#include <time.h>

#include <bpf/bpf.h>

#include "base/cpus.h"
#include "base/log.h"
#include "config/filter.h"
#include "config/layout.h"
#include "features/checks.h"
#include "features/probes.h"
#include "loader/monitor.h"
#include "loader/nesting.h"
#include "loader/parallel.h"
#include "loader/threads.h"
#include "pmu/event.h"
#include "reader/programs.h"
#include "symbols/cache.h"
#include "symbols/kernel.h"
#include "symbols/symtab_file.h"

#include "bpf/shared/runtime.h"
#include "bpf/shared/synced_files.h"

#include "commit.skel.h"
#include "monitor.skel.h"

DEFINE_RELEASE(destroy_skeleton, struct monitor_bpf *, monitor_bpf__destroy)
DEFINE_RELEASE(destroy_commit, struct commit_bpf *, commit_bpf__destroy)

int open_kernel_symbols(const struct perfpin_meta *meta, const char *cache)
{
	char directory[PATH_MAX];

	return cache_directory(cache, meta->config.readers, directory) ?:
		       cache_open(directory, KERNEL_SYMBOLS);
}

static int cached_text_size(const struct perfpin_meta *meta, const char *cache, __u64 *ret)
{
	return table_read_size(open_kernel_symbols(meta, cache), meta->boot_id, ret);
}

void monitor_cache_symbols(const struct monitor *monitor, const char *given_cache)
{
	const struct perfpin_meta *meta = &monitor->meta;
	const char *cache = cache_choose(given_cache, meta->cache);
	AUTO(symtab_clear) struct symtab functions = {};
	char directory[PATH_MAX];
	__u64 text_size;
	int err;

	/* If kallsyms hides its addresses, monitor_load() warns of that. */
	if (cached_text_size(meta, cache, &text_size) == 0 || kernel_read_functions(&functions))
		return;
	err = cache_create(cache, meta->config.readers, directory);
	if (!err)
		err = cache_save(directory, KERNEL_SYMBOLS, meta->boot_id, &functions);
	if (err)
		log_warning("unprivileged readers cannot name kernel frames: cannot keep symbols in %s (%s); run 'perfpin upgrade %s --cache DIR'",
			    cache, strerror(-err), meta->name);
}

/*
 * Takes the size of the kernel's text from the symbol cache if it can: reading all of
 * /proc/kallsyms would be most of the time that `start` takes.
 */
static int find_kernel_text(const struct perfpin_meta *meta, struct sampler_settings *settings)
{
	AUTO(symtab_clear) struct symtab functions = {};
	int err = kernel_text_start(&settings->kernel_text);

	if (err || cached_text_size(meta, meta->cache, &settings->kernel_text_size) == 0)
		return err;
	err = kernel_read_functions(&functions);
	settings->kernel_text_size = table_size(&functions);
	return err;
}

static void set_events(const struct perfpin_config *config, struct sampler_settings *settings)
{
	for_each_event(event, config->events) {
		settings->events[event - config->events] = (struct event_settings){
			.audited_period = event_audited_period(event, config),
			.tracepoint_period = event_rate(event, config).period,
			.is_clock = event->kind == PERFPIN_EVENT_CLOCK,
			.exclude = event->exclude | config->exclude,
			.has_address = event_is_fault(event),
		};
		settings->any_clock |= event->kind == PERFPIN_EVENT_CLOCK;
		settings->any_exclude |= event->exclude | config->exclude;
	}
}

static void set_banks(const struct monitor *monitor, struct sampler_settings *settings)
{
	__u32 bank = 0;

	for_each_row(of_cpu, settings->bank_of_cpu)
		*of_cpu = NO_BANK;
	for_each_cpu(cpu, &monitor->banks) {
		if (cpus_selects(&monitor->meta.config.cpus, cpu))
			settings->bank_of_cpu[cpu] = bank;
		bank++;
	}
}

/* The coarse clock advances once a tick. */
static __u32 tick_ns(void)
{
	struct timespec resolution = {};

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

int monitor_make_settings(const struct monitor *monitor, struct sampler_settings *settings)
{
	const struct perfpin_config *config = &monitor->meta.config;
	const bool has_tables =
		config->unwind == PERFPIN_UNWIND_AUTO && monitor->meta.layout.pool_words;
	long kernel_depth = read_kernel_setting("perf_event_max_stack", PERFPIN_MAX_DEPTH);

	*settings = (struct sampler_settings){
		.layout = monitor->meta.layout,
		.generation = monitor->meta.generation,
		.window_ns = config->window_ns,
		.code_mask = probe_code_mask(),
		.tick_ns = tick_ns(),
		.unwind = config->unwind,
		.runtimes = has_tables ? ALL_RUNTIMES & ~config->later[CONFIG_RUNTIMES_OFF] : 0,
		.app_labels = config->later[PERFPIN_CONFIG_APP_LABELS] &&
			      config->unwind == PERFPIN_UNWIND_AUTO,
		.page_shift = __builtin_ctz(getpagesize()),
		.kernel_max_depth = MIN(kernel_depth, PERFPIN_MAX_DEPTH),
	};
	set_events(config, settings);
	set_banks(monitor, settings);
	return filter_compile(config, &settings->filter);
}

/*
 * Probes the kernel. A feature that it lacks is turned off and noted in meta, and the rest works.
 */
static void adapt_to_kernel(struct perfpin_meta *meta, struct sampler_settings *settings)
{
	meta->degraded = 0;
	settings->known_processes = layout_entries(&meta->layout).processes / meta->layout.banks;
	if (find_kernel_text(meta, settings))
		meta->degraded |= PERFPIN_DEGRADED_KERNEL;
	else
		settings->has_modules = access("/proc/modules", R_OK) == 0;
	settings->no_mm_sequence = getenv("PERFPIN_NO_MM_SEQ") != NULL;
	if (probe_lookup()) {
		meta->degraded |= PERFPIN_DEGRADED_MAPPINGS;
		settings->use_find_vma = true;
	}
	for_each_event(counter, meta->config.counters)
		if (counter->kind == PERFPIN_EVENT_CORE)
			settings->scaled |= 1U << (counter - meta->config.counters);
	if (settings->scaled && !probe_scaling()) {
		meta->degraded |= PERFPIN_DEGRADED_SCALING;
		settings->scaled = 0;
	}
}

static int keep(struct monitor *monitor, int object, int fd)
{
	close_fd(&monitor->fds[object]);
	monitor->fds[object] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	return monitor->fds[object] < 0 ? negative_errno() : 0;
}

static bool samples_any(const struct perfpin_config *config, bool tracepoint)
{
	if (!config_has_perf_events(config))
		return false;
	for_each_event(event, config->events)
		if ((event->kind == PERFPIN_EVENT_TRACEPOINT) == tracepoint)
			return true;
	return false;
}

/* Reuses the monitor's pinned map if existing is its descriptor, and otherwise sizes a new one. */
static int prepare_map(struct bpf_map *map, __u64 entries, int object, int existing)
{
	int err;

	/* A mappable map takes whole pages, which would be wasted on one that nothing uses. */
	if (!entries && object >= SHARED_MAPS) {
		err = bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_MMAPABLE);
		if (err)
			return err;
	}
	if (existing >= 0)
		return bpf_map__reuse_fd(map, existing);
	return bpf_map__set_max_entries(map, MAX(entries, 1));
}

/* The objects that are loaded while the sampler is. */
struct others {
	int stores_err; /* which has been logged */
	struct parallel_load threads;
};

static void release_others(struct others *others)
{
	threads_load_release(&others->threads);
}

/* The sampler takes longest, so it begins first. This returns once that one is loaded. */
static int load_with_others(struct monitor *monitor, struct monitor_bpf *skel,
			    struct others *others)
{
	const struct sampler_settings settings = skel->rodata->settings;
	struct parallel_load sampler = {};

	parallel_load_begin(&sampler, monitor, skel->obj);
	others->stores_err = stores_load_begin(monitor, &settings);
	if (!others->stores_err)
		threads_load_begin(monitor, &settings, &others->threads);
	return parallel_load_end(&sampler) ?: others->stores_err;
}

static int load_programs(struct monitor *monitor, struct monitor_bpf *skel, struct others *others)
{
	const struct perfpin_layout *layout = &monitor->meta.layout;
	const struct perfpin_config *config = &monitor->meta.config;
	const struct map_entries entries = layout_entries(layout);
	const bool accounting = layout->cgroups != 0;
	const struct {
		struct bpf_map *map;
		__u64 entries;
		int object; /* OBJECTS if the loader has no use for it */
	} maps[] = {
#define SHARED(map, object) { skel->maps.map, shared_map_shape(layout, object).entries, object }
		SHARED(health, PERFPIN_MAP_HEALTH),
		SHARED(profile, PERFPIN_MAP_PROFILE),
		SHARED(samples, PERFPIN_MAP_SAMPLES),
		SHARED(deltas, PERFPIN_MAP_DELTAS),
		SHARED(cgroups, PERFPIN_MAP_CGROUPS),
		SHARED(census, PERFPIN_MAP_CENSUS),
#undef SHARED
		{ skel->maps.control, 1, OBJECT_CONTROL },
		{ skel->maps.writers, layout->banks, OBJECT_WRITERS },
		{ skel->maps.cache, entries.cache, OBJECT_CACHE },
		{ skel->maps.places, entries.slots, OBJECT_PLACES },
		{ skel->maps.slot_index, entries.slots * KEYS_PER_SLOT, OBJECT_SLOT_INDEX },
		{ skel->maps.notices, libbpf_num_possible_cpus(), OBJECT_NOTICES },
		{ skel->maps.catalog, entries.catalog, OBJECT_CATALOG },
		{ skel->maps.pool, layout->pool_words, OBJECT_POOL },
		{ skel->maps.modules, entries.modules, OBJECT_MODULES },
		{ skel->maps.synced_files, SYNCED_FILE_SETS(layout->pool_words),
		  OBJECT_SYNCED_FILES },
		{ skel->maps.rule_caches, entries.rule_caches, OBJECTS },
		{ skel->maps.processes, entries.processes, OBJECTS },
		{ skel->maps.counters, entries.counters, OBJECT_COUNTERS },
		{ skel->maps.scratch, entries.scratch, OBJECTS },
		{ skel->maps.baselines, entries.baselines, OBJECTS },
		{ skel->maps.tenancies, layout->banks, OBJECTS },
		{ skel->maps.rates, skel->rodata->settings.scaled ? entries.rates : 1, OBJECTS },
	};
	const struct {
		struct bpf_program *program;
		int object;
		bool wanted;
	} programs[] = {
		{ skel->progs.perfpin_sample, OBJECT_SAMPLER, samples_any(config, false) },
		{ skel->progs.perfpin_trace, OBJECT_TRACER, samples_any(config, true) },
		{ skel->progs.perfpin_beat, OBJECT_HEARTBEAT, true },
		{ skel->progs.perfpin_unload, OBJECT_UNLOAD, skel->rodata->settings.has_modules },
		{ skel->progs.perfpin_scan, OBJECT_SCAN, accounting },
		{ skel->progs.perfpin_refresh, OBJECT_REFRESH, accounting },
		{ skel->progs.perfpin_switch, OBJECT_SWITCH, accounting },
		{ skel->progs.perfpin_move, OBJECT_MOVE, accounting },
		{ skel->progs.perfpin_mkdir, OBJECT_MKDIR, accounting },
		{ skel->progs.perfpin_rmdir, OBJECT_RMDIR, accounting },
		{ skel->progs.perfpin_empty, OBJECT_EMPTY, accounting },
		{ skel->progs.perfpin_exit, OBJECT_EXIT, accounting },
		{ skel->progs.perfpin_rx, OBJECT_RX, config->net },
		{ skel->progs.perfpin_tx, OBJECT_TX, config->net },
		{ skel->progs.perfpin_connect, OBJECT_CONNECT, config->net },
	};
	int err;

	for_each_row(row, programs) {
		err = bpf_program__set_autoload(row->program, row->wanted);
		if (err)
			return err;
		if (probes_want_statistics())
			bpf_program__set_log_level(row->program, LOG_STATISTICS);
	}
	for_each_row(row, maps) {
		int existing = row->object < PINNED_OBJECTS ? monitor->fds[row->object] : -1;

		err = prepare_map(row->map, row->entries, row->object, existing);
		if (err)
			return err;
	}
	if (samples_any(config, true)) {
		err = nesting_prepare(skel->progs.perfpin_trace, &skel->rodata->settings);
		if (err)
			return err;
	}
	/* Even one entry of this map is large, so it is not created unless it is used. */
	err = bpf_map__set_autocreate(skel->maps.rule_caches, entries.rule_caches);
	if (err)
		return err;
	err = history_prepare(monitor, skel);
	if (err)
		return err;
	err = create_pinned_maps(monitor, skel->obj);
	if (err)
		return err;
	err = load_with_others(monitor, skel, others);
	if (err)
		return err;
	err = history_keep(monitor, skel);
	for_each_row(row, maps)
		if (!err && row->object != OBJECTS && row->object >= PINNED_OBJECTS)
			err = keep(monitor, row->object, bpf_map__fd(row->map));
	for_each_row(row, programs)
		if (!err && row->wanted)
			err = keep(monitor, row->object, bpf_program__fd(row->program));
	return err;
}

static int load_commit(struct monitor *monitor)
{
	AUTO(destroy_commit) struct commit_bpf *skel = commit_bpf__open();
	int err;

	if (!skel)
		return negative_errno();
	err = bpf_map__reuse_fd(skel->maps.control, monitor->fds[OBJECT_CONTROL]);
	if (err)
		return err;
	err = commit_bpf__load(skel);
	if (err)
		return err;
	err = keep(monitor, PERFPIN_MAP_META, bpf_map__fd(skel->maps.meta));
	if (err)
		return err;
	return keep(monitor, OBJECT_COMMIT, bpf_program__fd(skel->progs.perfpin_commit));
}

int health_init(const struct monitor *monitor, int fd, __u32 banks,
		const struct perfpin_health *first)
{
	struct perfpin_health health = *first;
	__u32 bank = 0;

	for_each_cpu(cpu, &monitor->banks) {
		int err;

		health.cpu = cpu;
		err = bpf_map_update_elem(fd, &bank, &health, 0);
		if (err || ++bank == banks)
			return err;
		health = (struct perfpin_health){};
	}
	return 0;
}

static int prepare_new_maps(struct monitor *monitor)
{
	int err;

	err = load_commit(monitor);
	if (err)
		return err;
	err = monitor_map_control(monitor);
	if (err)
		return err;
	monitor_control(monitor)->issued = monitor->meta.generation;
	monitor_control(monitor)->banks = monitor->banks;
	err = health_init(monitor, monitor->fds[PERFPIN_MAP_HEALTH], monitor->meta.layout.banks,
			  &(struct perfpin_health){});
	for (int map = 0; map < SHARED_MAPS && !err; map++)
		err = bpf_map_freeze(monitor->fds[map]);
	return err;
}

/*
 * Returns a new number whose parity differs from the running generation's, because a cgroup slot's
 * `selected` is indexed by parity.
 */
static __u32 issue_generation(struct control *control)
{
	return control->issued += 1 + (control->issued - control->generation) % 2;
}

int monitor_load(struct monitor *monitor)
{
	AUTO(destroy_skeleton) struct monitor_bpf *skel = NULL;
	const bool had_synced_files = monitor->fds[OBJECT_SYNCED_FILES] >= 0;
	AUTO(release_others) struct others others = {};
	int err;

	probes_init();
	skel = monitor_bpf__open_opts(probe_open_opts());
	if (!skel)
		return explain_failure(negative_errno(), "cannot open the BPF programs");
	monitor->meta.generation =
		monitor->control.base ? issue_generation(monitor_control(monitor)) : 1;
	programs_set_version(&monitor->meta);
	err = monitor_make_settings(monitor, &skel->rodata->settings);
	if (err)
		return err;
	adapt_to_kernel(&monitor->meta, &skel->rodata->settings);

	err = load_programs(monitor, skel, &others);
	if (others.stores_err)
		return others.stores_err;
	if (!err && !monitor->control.base)
		err = prepare_new_maps(monitor);
	else if (!err && !had_synced_files)
		err = monitor_pin_object(monitor, OBJECT_SYNCED_FILES);
	if (err)
		return explain_failure(err, "cannot load the BPF programs");
	err = stores_load_end(monitor);
	if (err)
		return err;
	warn_of_degraded(monitor->meta.degraded);
	threads_load_end(monitor, &others.threads);
	return 0;
}
