// SPDX-License-Identifier: MIT
#include "loader/plan.h"

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/log.h"
#include "base/units.h"
#include "config/layout.h"
#include "config/stores.h"
#include "features/checks.h"
#include "features/event_checks.h"
#include "pmu/event.h"
#include "symbols/cache.h"

/* Every present CPU gets a bank even while offline, so that `sync` can bring it in. */
static int choose_cpus(const struct perfpin_config *config, struct perfpin_cpus *ret)
{
	struct perfpin_cpus present;
	int err = cpus_read("present", &present);

	if (err)
		return log_errno(err, "cannot list the CPUs (at most %d) from /sys",
				 PERFPIN_MAX_CPUS);
	for_each_cpu(cpu, &config->cpus)
		if (!cpus_has(&present, cpu))
			return log_usage("this host has no CPU %u; choose from %s", cpu,
					 cpus_format(&present).text);
	*ret = cpus_count(&config->cpus) ? config->cpus : present;
	return 0;
}

static int choose_layout(const struct perfpin_config *config, struct monitor *monitor)
{
	struct perfpin_layout *ret = &monitor->meta.layout, stores[STORES];
	const __u32 banks = cpus_count(&monitor->banks);
	__u64 least;

	*ret = (struct perfpin_layout){
		.banks = banks,
		.events = events_count(config->events, PERFPIN_MAX_EVENTS),
		.counters = events_count(config->counters, PERFPIN_MAX_COUNTERS),
		.cgroups = config->max_cgroups,
	};
	if (config->unwind == PERFPIN_UNWIND_AUTO)
		ret->pool_words = config->unwind_kib ? config->unwind_kib * KIB / sizeof(__u64) :
						       layout_default_pool_words(config->memory);
	if (ret->cgroups == PERFPIN_DEFAULT_CGROUPS)
		ret->cgroups = layout_default_cgroups(*ret, config->memory, getpagesize());
	if (stores_plan(config, getpagesize(), ret, stores, &least))
		return log_usage("%s of memory is too little for %u CPUs; give --memory %lluK or more, or fewer CPUs or --max-cgroups",
				 format_size(config->memory).text, banks, howmany(least, KIB));
	for_each_extra_store(store) {
		monitor->stores[store].layout = stores[store];
		monitor->meta.later[PERFPIN_META_STORES_MEMORY] += stores[store].memory_bytes;
	}
	ret->memory_bytes += monitor->meta.later[PERFPIN_META_STORES_MEMORY];
	if (config->net && config->max_cgroups && !ret->cgroups)
		return log_usage("%s of memory leaves no room for cgroups, which --net counts for; raise --memory",
				 format_size(config->memory).text);
	return 0;
}

/* The stored path is absolute, because readers have other working directories. */
static int choose_cache(const char *given, const char *fallback, struct perfpin_meta *meta)
{
	const char *cache = cache_choose(given, fallback);
	char here[PATH_MAX], path[PATH_MAX];
	bool relative = *cache != '/' && getcwd(here, sizeof(here));

	if (format_path(path, "%s%s%s", relative ? here : "", relative ? "/" : "", cache) ||
	    strlen(path) >= sizeof(meta->cache))
		return log_usage("the cache's path is longer than %zu bytes; give --cache a shorter one",
				 sizeof(meta->cache) - 1);
	strncpy(meta->cache, path, sizeof(meta->cache));
	return 0;
}

static int check_allowed(const struct perfpin_config *config)
{
	int err;

	if (config->later[PERFPIN_CONFIG_APP_LABELS] && config->unwind != PERFPIN_UNWIND_AUTO)
		return log_usage(
			"--app-labels finds labels through the unwind tables; give --unwind auto, or --app-labels=no");
	err = check_host();
	if (err)
		return err;
	err = check_accounting(config);
	if (err)
		return err;
	return config->readers == PERFPIN_NO_READERS ? 0 : check_readers(config->readers);
}

int plan_new(const struct request *request, const struct perfpin_config *config,
	     struct monitor *monitor)
{
	struct perfpin_meta *meta = &monitor->meta;
	int err;

	*meta = (struct perfpin_meta){
		.magic = PERFPIN_MAGIC,
		.abi = PERFPIN_ABI_VERSION,
		.config = *config,
	};
	snprintf(meta->name, sizeof(meta->name), "%s", request->name);
	err = events_check(config);
	if (err)
		return err;
	err = choose_cpus(config, &monitor->banks);
	if (err)
		return err;
	err = choose_layout(config, monitor);
	if (err)
		return err;
	err = choose_cache(request->cache, PERFPIN_DEFAULT_CACHE, meta);
	if (err)
		return err;
	err = check_allowed(config);
	if (err)
		return err;
	err = check_memory(MAX(config->memory, meta->layout.memory_bytes));
	if (err)
		return err;
	err = events_probe(meta);
	if (err)
		return err;
	err = read_line("/proc/sys/kernel/random/boot_id", meta->boot_id, sizeof(meta->boot_id));
	return err ? log_errno(err, "cannot read the boot id from /proc") : 0;
}

/* Returns the name of a changed setting that needs new maps, or NULL if there is none. */
static const char *needs_new_layout(const struct monitor *monitor,
				    const struct perfpin_config *config,
				    const struct perfpin_cpus *cpus)
{
	const struct perfpin_config *old = &monitor->meta.config;

	for (size_t i = 0; i < PERFPIN_MAX_EVENTS; i++) {
		struct perfpin_event event = config->events[i];

		event.rate = old->events[i].rate;
		if (memcmp(&event, &old->events[i], sizeof(event)) != 0)
			return "event";
	}
	if (memcmp(config->counters, old->counters, sizeof(old->counters)) != 0)
		return "counter";
	if (config->window_ns != old->window_ns)
		return "window";
	if (config->max_cgroups != old->max_cgroups)
		return "max-cgroups";
	if (config->unwind_kib != old->unwind_kib)
		return "unwind-memory";
	if (config->unwind == PERFPIN_UNWIND_AUTO && old->unwind != config->unwind &&
	    !monitor->meta.layout.pool_words)
		return "unwind";
	if (config->net && config->max_cgroups && !monitor->meta.layout.cgroups)
		return "net";
	if (config->memory != old->memory)
		return "memory";
	if (memcmp(&config->cpus, &old->cpus, sizeof(old->cpus)) != 0)
		for_each_cpu(cpu, cpus)
			if (!cpus_has(&monitor->banks, cpu))
				return "cpu";
	return NULL;
}

int plan_upgrade(const struct request *request, const struct perfpin_config *config,
		 struct monitor *monitor)
{
	struct perfpin_cpus cpus;
	const char *setting;
	int err = choose_cpus(config, &cpus);

	if (err)
		return err;
	if (config_has_perf_events(&monitor->meta.config) && !config_has_perf_events(config))
		return log_error(-EINVAL,
				 "-e replaces the whole list, and an upgrade cannot take %s away; give the monitor's perf events too",
				 monitor->meta.config.events[0].name);
	setting = needs_new_layout(monitor, config, &cpus);
	if (setting)
		return log_error(-EINVAL,
				 "this change of --%s needs a new layout, which would lose the history; run 'perfpin stop %s' and start it again",
				 setting, request->name);
	err = events_check(config);
	if (err)
		return err;
	err = choose_cache(request->cache, monitor->meta.cache, &monitor->meta);
	if (err)
		return err;
	err = check_allowed(config);
	if (err)
		return err;
	monitor->meta.config = *config;
	err = stores_plan_upgrade(monitor);
	if (err)
		return err;
	return events_probe(&monitor->meta);
}

/* For a glob, only the directories before its first wildcard must exist. */
void plan_warn_of_absent_cgroups(const struct perfpin_config *config)
{
	char path[PATH_MAX], directory[PATH_MAX];

	for (const char *rest = config->cgroups; cgroup_next_in_scope(&rest, path);) {
		while (cgroup_is_glob(path))
			*strrchr(path, '/') = '\0';
		if (*path && !cgroup_directory(path, directory) && access(directory, F_OK) &&
		    errno == ENOENT)
			log_warning("cgroup %s does not exist; it will be sampled once it does%s",
				    path, config->kernel_scope ? ", after a 'perfpin sync'" : "");
	}
}
