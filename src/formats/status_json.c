// SPDX-License-Identifier: MIT
#include "base/cgroups.h"
#include "formats/runtimes.h"
#include "formats/status.h"
#include "labels/host.h"
#include "pmu/event.h"
#include "reader/programs.h"
#include "reader/waits.h"

void status_write_time(const struct status *status, struct json *json, const char *key, __u64 ns)
{
	json_number_if(json, key, ns, ns + status->epoch_offset_ns);
}

/* Leaves the object open. */
static void begin_samples(struct json *json, const struct perfpin_health *health)
{
	const __u64 nested = health->dropped.reserved[PERFPIN_DROP_NESTED];
	__u64 other = perfpin_dropped(health) - health->dropped.cgroup_unreadable -
		      health->dropped.ring_fault - nested;

	json_open(json, "samples", '{');
	json_number(json, "seen", health->seen);
	json_number(json, "stored", health->stored);
	json_number(json, "filtered", health->filtered);
	json_open(json, "dropped", '{');
	json_number(json, "cgroup_unreadable", health->dropped.cgroup_unreadable);
	json_number(json, "ring_fault", health->dropped.ring_fault);
	json_number(json, "nested", nested);
	if (other)
		json_number(json, "other", other);
	json_close(json, '}');
}

static void write_accounts(const struct status *status, struct json *json,
			   const struct perfpin_health *health)
{
	begin_samples(json, health);
	json_number_if(json, "missed", status->missed_is_known, health->missed);
	json_close(json, '}');

	if (health->heartbeats)
		json_real(json, "throttled",
			  (double)health->throttled_heartbeats / (double)health->heartbeats);
	else
		json_null(json, "throttled");
}

void contexts_write_json(struct json *json, const char *key, __u8 contexts)
{
	json_open(json, key, '[');
	for_each_row(row, context_names)
		if (contexts & row->context)
			json_text(json, NULL, row->name);
	json_close(json, ']');
}

/* Leaves the object open. */
static void begin_event(const struct perfpin_event *event, struct exclusion exclusion,
			struct json *json)
{
	json_open(json, NULL, '{');
	json_name(json, "name", event->name);
	json_name(json, "pmu", event->pmu);
	json_number_if(json, "group", event->group, event->group);
	contexts_write_json(json, "excluded_by_pmu", exclusion.by_pmu);
	contexts_write_json(json, "excluded_by_bpf", exclusion.by_bpf);
}

static void write_events(const struct status *status, struct json *json)
{
	const struct perfpin_meta *meta = &status->meta;

	json_open(json, "sampling", '[');
	for (size_t i = 0; i < meta->layout.events && config_has_perf_events(&meta->config); i++) {
		struct perfpin_rate rate = event_rate(&meta->config.events[i], &meta->config);

		begin_event(&meta->config.events[i], exclusion_of_event(meta, i), json);
		json_number_if(json, "frequency", rate.frequency, rate.frequency);
		json_number_if(json, "period", !rate.frequency, rate.period);
		json_number(json, "stored", status->total.stored_by_event[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "counters", '[');
	for (size_t i = 0; i < meta->layout.counters; i++) {
		begin_event(&meta->config.counters[i], exclusion_of_counter(meta, i), json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_host_labels(const struct perfpin_config *config, struct json *json)
{
	struct host_labels labels;

	host_labels_of(config, &labels);
	json_open(json, "labels", '{');
	for (size_t i = 0; i < labels.count; i++)
		json_text(json, labels.of[i].key, labels.of[i].value);
	json_close(json, '}');
}

static void write_settings(const struct perfpin_config *config, struct json *json)
{
	const struct given_events given = config_given_events(config);
	char path[PATH_MAX];

	json_open(json, "events", '[');
	for_each_event(event, given.events)
		json_name(json, NULL, event->name);
	json_close(json, ']');
	json_number_if(json, "frequency", config->rate.frequency, config->rate.frequency);
	json_number_if(json, "period", !config->rate.frequency, config->rate.period);
	json_number_if(json, "wait_period_ns", config->later[PERFPIN_CONFIG_WAITS],
		       wait_period_ns(config));
	json_open(json, "cgroups", '[');
	for (const char *rest = config->cgroups; cgroup_next_in_scope(&rest, path);)
		json_name(json, NULL, path);
	json_close(json, ']');
	json_bool(json, "kernel_scope", config->kernel_scope);
	contexts_write_json(json, "exclude", config->exclude);
	write_host_labels(config, json);
	json_name(json, "filter", config->filter[0] ? config->filter : NULL);
	json_bool(json, "net", config->net);
	json_bool(json, "app_labels", config->later[PERFPIN_CONFIG_APP_LABELS]);
	json_number(json, "window_ns", config->window_ns);
	json_number_if(json, "readers_gid", config->readers != PERFPIN_NO_READERS, config->readers);
}

static void write_cpu(const struct status *status, struct json *json, const struct cpu_status *cpu)
{
	json_open(json, NULL, '{');
	json_number(json, "cpu", cpu->bank.health.cpu);
	json_text(json, "state", cpu_state_names[cpu->state]);
	json_real(json, "coverage", cpu->coverage);
	status_write_time(status, json, "heartbeat_ns", cpu->bank.health.heartbeat_ns);
	status_write_time(status, json, "profile_since_ns", cpu->bank.profile_since_ns);
	write_accounts(status, json, &cpu->bank.health);
	json_close(json, '}');
}

static void write_snapshot(const struct status *status, struct json *json)
{
	const struct perfpin_snapshot *of = status->snapshot;

	if (!of) {
		json_null(json, "snapshot");
		return;
	}
	json_open(json, "snapshot", '{');
	json_name(json, "reason", of->reason);
	json_name(json, "selectors", of->selection ? of->selectors : NULL);
	status_write_time(status, json, "from_ns", of->from_ns);
	status_write_time(status, json, "to_ns", of->to_ns);
	json_close(json, '}');
}

static void write_stack_ends(struct json *json, const struct perfpin_health *total)
{
	json_open(json, "user_stacks", '{');
	for (size_t end = 0; end < ARRAY_SIZE(stack_end_names); end++)
		json_number(json, stack_end_names[end], total->user_stack_ends[end]);
	json_close(json, '}');
}

static void write_stores(const struct status *status, struct json *json)
{
	json_open(json, "stores", '{');
	for_each_extra_store(store) {
		const struct store_status *own = &status->stores[store];

		if (!own->is_recorded) {
			json_null(json, store_types[store].name);
			continue;
		}
		json_open(json, store_types[store].name, '{');
		json_text(json, "event", store_types[store].event);
		status_write_time(status, json, "profile_since_ns", own->profile_since_ns);
		status_write_time(status, json, "samples_since_ns", own->samples_since_ns);
		begin_samples(json, &own->total);
		json_close(json, '}');
		write_stack_ends(json, &own->total);
		json_close(json, '}');
	}
	json_close(json, '}');
}

void status_write_json(const struct status *status, struct json *json)
{
	const struct perfpin_meta *meta = &status->meta;

	json_open(json, NULL, '{');
	json_name(json, "name", meta->name);
	json_number(json, "abi", meta->abi);
	json_number(json, "generation", meta->generation);
	json_number(json, "programs_version", programs_version(meta));
	json_number(json, "memory_bytes", meta->layout.memory_bytes);
	write_snapshot(status, json);
	json_bool(json, "healthy", !status->problem_count);
	json_open(json, "problems", '[');
	for (size_t i = 0; i < status->problem_count; i++)
		json_name(json, NULL, status->problems[i]);
	json_close(json, ']');
	json_open(json, "degraded", '[');
	if (meta->degraded & PERFPIN_DEGRADED_MAPPINGS)
		json_text(json, NULL, "mapping-lookup");
	if (meta->degraded & PERFPIN_DEGRADED_KERNEL)
		json_text(json, NULL, "kernel-symbols");
	if (meta->degraded & PERFPIN_DEGRADED_SCALING)
		json_text(json, NULL, "counter-scaling");
	json_close(json, ']');

	write_settings(&meta->config, json);
	json_text(json, "unwind", describe_unwinding(meta));
	json_number(json, "unwind_bytes", meta->layout.pool_words * sizeof(__u64));
	write_events(status, json);
	status_write_time(status, json, "started_ns", meta->started_ns);
	status_write_time(status, json, "profile_since_ns", status->profile_since_ns);
	status_write_time(status, json, "samples_since_ns", status->samples_since_ns);
	write_accounts(status, json, &status->total);
	json_open(json, "cgroup_slots", '{');
	json_number(json, "capacity", meta->layout.cgroups);
	json_number(json, "used", status->census.used);
	json_number(json, "evicted", status->census.evicted);
	json_number(json, "untracked", status->census.untracked);
	json_close(json, '}');

	write_stack_ends(json, &status->total);
	write_stores(status, json);

	if (status->runtimes.was_read)
		runtimes_write_json(&status->runtimes, json);
	else
		json_null(json, "runtimes");
	json_open(json, "cpus", '[');
	for (__u32 i = 0; i < meta->layout.banks; i++)
		write_cpu(status, json, &status->cpus[i]);
	json_close(json, ']');
	json_close(json, '}');
}
