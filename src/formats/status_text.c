// SPDX-License-Identifier: MIT
#include <grp.h>

#include "base/cgroups.h"
#include "base/text.h"
#include "formats/runtimes.h"
#include "formats/status.h"
#include "labels/host.h"
#include "pmu/event.h"
#include "reader/waits.h"

#define LABEL "%-10s"

static double percent(__u64 part, __u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void write_line(FILE *out, const char *label, const char *raw)
{
	AUTO(free_ptr) char *text = text_escape_dup(raw);

	fprintf(out, LABEL "%s\n", label, text ? text : "?");
}

static void write_host_labels(const struct perfpin_config *config, FILE *out)
{
	struct host_labels labels;

	host_labels_of(config, &labels);
	for (size_t i = 0; i < labels.count; i++)
		fprintf(out, LABEL "%s=%s\n", "label", labels.of[i].key, labels.of[i].value);
}

static void write_event(FILE *out, const char *label, const char *what, struct exclusion exclusion)
{
	char line[sizeof(struct event_sampling) + 128], *end = stpcpy(line, what);

	if (exclusion.by_pmu)
		end += sprintf(end, "; the PMU excludes %s",
			       contexts_format(exclusion.by_pmu).text);
	if (exclusion.by_bpf)
		sprintf(end, "; BPF excludes %s", contexts_format(exclusion.by_bpf).text);
	write_line(out, label, line);
}

static void write_settings(const struct status *status, FILE *out)
{
	const struct perfpin_config *config = &status->meta.config;
	const struct given_events given = config_given_events(config);
	const struct group *group = getgrgid(config->readers);
	char path[PATH_MAX];

	for_each_event(event, given.events)
		write_event(out, "sampling", describe_event(event, config).text,
			    store_of_event(event->name) ?
				    (struct exclusion){} :
				    exclusion_of_event(&status->meta, event - given.events));
	for_each_event(counter, config->counters)
		write_event(out, "counter", counter->name,
			    exclusion_of_counter(&status->meta, counter - config->counters));
	if (!config->cgroups[0])
		write_line(out, "scope", "the whole host");
	for (const char *rest = config->cgroups; cgroup_next_in_scope(&rest, path);)
		write_line(out, "scope", path);
	if (config->kernel_scope)
		write_line(out, "scope", "is applied by the kernel (--kernel-scope)");
	write_line(out, "unwind", describe_unwinding(&status->meta));
	if (config->later[PERFPIN_CONFIG_APP_LABELS])
		write_line(out, "labels", "the application's are read (--app-labels)");
	if (config->filter[0])
		write_line(out, "filter", config->filter);
	write_host_labels(config, out);
	if (config->readers == PERFPIN_NO_READERS)
		write_line(out, "readers", "the owner alone");
	else if (group)
		write_line(out, "readers", group->gr_name);
	else
		fprintf(out, LABEL "group %u\n", "readers", config->readers);
	fprintf(out, LABEL "%s, in windows of %s\n", "memory",
		format_size(status->meta.layout.memory_bytes).text,
		format_duration(config->window_ns).text);
}

static void write_time(const struct status *status, FILE *out, const char *label, const char *lead,
		       __u64 ns)
{
	fprintf(out, LABEL "%s%s (%s ago)\n", label, lead, status_time(status, ns).text,
		format_duration(status->now_ns - ns).text);
}

static void write_accounts(const struct status *status, FILE *out)
{
	const struct perfpin_health *total = &status->total;
	const __u64 *ends = total->user_stack_ends;
	const __u64 waiting = ends[PERFPIN_END_WAITING] + ends[PERFPIN_END_GUESSED];
	const __u64 unwound = ends[PERFPIN_END_COMPLETE] + ends[PERFPIN_END_TOO_DEEP] +
			      ends[PERFPIN_END_BROKEN] + waiting;

	fprintf(out, LABEL "%llu seen = %llu stored + %llu filtered + %llu dropped\n", "samples",
		total->seen, total->stored, total->filtered, perfpin_dropped(total));
	if (status->missed_is_known)
		fprintf(out, LABEL "about %llu, which the kernel never delivered\n", "missed",
			total->missed);
	else
		fprintf(out, LABEL "unknown for these events, rates or scope\n", "missed");
	if (total->throttled_heartbeats)
		fprintf(out, LABEL "about %.1f%% of the time\n", "throttled",
			percent(total->throttled_heartbeats, total->heartbeats));
	if (unwound)
		fprintf(out,
			LABEL
			"%.1f%% complete, %.1f%% too deep, %.1f%% broken, %.1f%% waiting for a table\n",
			"stacks", percent(ends[PERFPIN_END_COMPLETE], unwound),
			percent(ends[PERFPIN_END_TOO_DEEP], unwound),
			percent(ends[PERFPIN_END_BROKEN], unwound), percent(waiting, unwound));
	runtimes_write_text(&status->runtimes, "runtime   ", out);
	if (status->meta.layout.cgroups)
		fprintf(out,
			LABEL
			"%llu of %u slots used%s; %llu evicted, %llu charged to an ancestor\n",
			"cgroups", status->census.used, status->meta.layout.cgroups,
			status->meta.config.net ? ", with --net" : "", status->census.evicted,
			status->census.untracked);
	if (status->meta.degraded & PERFPIN_DEGRADED_KERNEL)
		write_line(out, "limited", "kernel frames are unresolved; see 'perfpin doctor'");
	if (status->meta.degraded & PERFPIN_DEGRADED_MAPPINGS)
		write_line(out, "limited", "some user frames are unresolved; see 'perfpin doctor'");
	if (status->meta.degraded & PERFPIN_DEGRADED_SCALING)
		write_line(out, "limited",
			   "counters cannot take turns on the PMU; see 'perfpin doctor'");
}

static void write_stores(const struct status *status, FILE *out)
{
	for_each_extra_store(store) {
		const struct store_status *own = &status->stores[store];
		const __u64 since_ns = MIN(own->profile_since_ns, status->now_ns);

		if (own->is_recorded)
			fprintf(out,
				LABEL
				"%llu seen = %llu stored + %llu filtered + %llu dropped; reaching back %s\n",
				store_types[store].label, own->total.seen, own->total.stored,
				own->total.filtered, perfpin_dropped(&own->total),
				format_duration(status->now_ns - since_ns).text);
	}
}

static void write_cpus(const struct status *status, FILE *out)
{
	fprintf(out, "\n%4s  %-12s %8s %12s %12s %10s %9s\n", "CPU", "STATE", "COVERAGE", "SEEN",
		"STORED", "MISSED", "REACH");
	for (__u32 i = 0; i < status->meta.layout.banks; i++) {
		const struct cpu_status *cpu = &status->cpus[i];
		const struct perfpin_health *health = &cpu->bank.health;
		__u64 since_ns = MIN(cpu->bank.profile_since_ns, status->now_ns);
		char missed[24] = "-";

		if (status->missed_is_known)
			snprintf(missed, sizeof(missed), "%llu", health->missed);
		fprintf(out, "%4u  %-12s %7.1f%% %12llu %12llu %10s %9s\n", health->cpu,
			cpu_state_names[cpu->state], 100 * cpu->coverage, health->seen,
			health->stored, missed, format_duration(status->now_ns - since_ns).text);
	}
}

void status_write_text(const struct status *status, FILE *out)
{
	write_line(out, "monitor", status->meta.name);
	if (status->snapshot)
		fprintf(out, LABEL "ends at %s\n", "snapshot",
			status_time(status, status->now_ns).text);
	if (status->snapshot && status->snapshot->selection)
		write_line(out, "partial", status->snapshot->selectors);
	write_line(out, "health", status->problem_count ? "unhealthy" : "healthy");
	for (size_t i = 0; i < status->problem_count; i++)
		write_line(out, "problem", status->problems[i]);
	write_settings(status, out);
	write_time(status, out, "started", "", status->meta.started_ns);
	write_time(status, out, "profile", "reaches back to ", status->profile_since_ns);
	write_time(status, out, "recorder", "reaches back to ", status->samples_since_ns);
	write_accounts(status, out);
	write_stores(status, out);
	write_cpus(status, out);
}
