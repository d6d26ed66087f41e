// SPDX-License-Identifier: MIT
/* A monitor's health as metrics. */
#include "formats/prometheus.h"
#include "labels/host.h"

struct series {
	const char *name;
	const struct status *status;
	FILE *out;
};

static void write_count(const struct series *series, const char *label, const char *value,
			__u64 count)
{
	metric_write_series(series->name, series->status->meta.name,
			    (const char *[]){ label, value, NULL }, series->out);
	fprintf(series->out, "%llu\n", count);
}

static void write_time(const struct series *series, __u64 ns)
{
	metric_write_series(series->name, series->status->meta.name, NULL, series->out);
	metric_write_seconds(ns + series->status->epoch_offset_ns, series->out);
}

static void write_healthy(const struct series *series)
{
	write_count(series, NULL, NULL, !series->status->problem_count);
}

static void write_drops(const struct series *series)
{
	const struct perfpin_drops *drops = &series->status->total.dropped;

	write_count(series, "cause", "cgroup_unreadable", drops->cgroup_unreadable);
	write_count(series, "cause", "ring_fault", drops->ring_fault);
	write_count(series, "cause", "nested", drops->reserved[PERFPIN_DROP_NESTED]);
}

static void write_missed(const struct series *series)
{
	if (series->status->missed_is_known)
		write_count(series, NULL, NULL, series->status->total.missed);
}

static void write_stack_ends(const struct series *series)
{
	for (size_t end = 0; end < ARRAY_SIZE(stack_end_names); end++)
		write_count(series, "end", stack_end_names[end],
			    series->status->total.user_stack_ends[end]);
}

static void write_cpus(const struct series *series)
{
	const struct status *status = series->status;
	__u64 counts[CPU_UNSELECTED + 1] = {};

	for (__u32 i = 0; i < status->meta.layout.banks; i++)
		counts[status->cpus[i].state]++;
	for (size_t state = 0; state < ARRAY_SIZE(counts); state++)
		write_count(series, "state", cpu_state_names[state], counts[state]);
}

static void write_slots(const struct series *series)
{
	const struct status *status = series->status;

	write_count(series, "state", "used", status->census.used);
	write_count(series, "state", "unused",
		    status->meta.layout.cgroups -
			    MIN(status->census.used, status->meta.layout.cgroups));
}

static void write_store_series(const struct series *series, enum perfpin_store store,
			       const char *outcome)
{
	metric_write_series(series->name, series->status->meta.name,
			    (const char *[]){ "store", store_types[store].name, "outcome", outcome,
					      NULL },
			    series->out);
}

static void write_store_events(const struct series *series)
{
	static const char *const outcomes[] = { "stored", "filtered", "dropped" };

	for_each_extra_store(store) {
		const struct store_status *own = &series->status->stores[store];
		const __u64 counts[] = { own->total.stored, own->total.filtered,
					 perfpin_dropped(&own->total) };

		for (size_t i = 0; own->is_recorded && i < ARRAY_SIZE(outcomes); i++) {
			write_store_series(series, store, outcomes[i]);
			fprintf(series->out, "%llu\n", counts[i]);
		}
	}
}

static void write_store_times(const struct series *series)
{
	const struct status *status = series->status;

	for_each_extra_store(store) {
		if (!status->stores[store].is_recorded)
			continue;
		write_store_series(series, store, "");
		metric_write_seconds(status_epoch_ns(status,
						     status->stores[store].profile_since_ns),
				     series->out);
	}
}

#define AT(field) .offset = offsetof(struct status, field)

static void write_host_labels(const struct series *series)
{
	const char *pairs[2 * MAX_HOST_LABELS + 1] = {};
	struct host_labels labels;

	host_labels_of(&series->status->meta.config, &labels);
	for (size_t i = 0; i < labels.count; i++) {
		pairs[2 * i] = labels.of[i].key;
		pairs[2 * i + 1] = labels.of[i].raw;
	}
	metric_write_series(series->name, series->status->meta.name, pairs, series->out);
	fputs("1\n", series->out);
}

static const struct {
	const char *name; /* a counter's ends in _total, and a time's in _seconds */
	const char *help;
	void (*write)(const struct series *series);
	size_t offset; /* without write: of the value in struct status */
} metrics[] = {
	{ .name = "perfpin_healthy",
	  .help = "1 unless 'perfpin status --check' finds a problem.",
	  .write = write_healthy },
	{ .name = "perfpin_monitor_info",
	  .help = "1, with the labels that the monitor was given.",
	  .write = write_host_labels },
	{ .name = "perfpin_samples_seen_total",
	  .help = "Samples that reached the program.",
	  AT(total.seen) },
	{ .name = "perfpin_samples_stored_total",
	  .help = "Samples that were stored.",
	  AT(total.stored) },
	{ .name = "perfpin_samples_filtered_total",
	  .help = "Samples outside the scope or the filter.",
	  AT(total.filtered) },
	{ .name = "perfpin_samples_dropped_total",
	  .help = "Samples that could not be stored.",
	  .write = write_drops },
	{ .name = "perfpin_samples_missed_total",
	  .help = "An estimate of the samples that were never delivered.",
	  .write = write_missed },
	{ .name = "perfpin_user_stacks_total",
	  .help = "Stored samples, by how their user stack ended.",
	  .write = write_stack_ends },
	{ .name = "perfpin_heartbeats_total",
	  .help = "Heartbeats of all CPUs.",
	  AT(total.heartbeats) },
	{ .name = "perfpin_throttled_heartbeats_total",
	  .help = "Heartbeats that found an event throttled.",
	  AT(total.throttled_heartbeats) },
	{ .name = "perfpin_cpus",
	  .help = "CPUs, by whether they are measured.",
	  .write = write_cpus },
	{ .name = "perfpin_cgroup_slots",
	  .help = "Slots for cgroups. Those of removed ones stay used.",
	  .write = write_slots },
	{ .name = "perfpin_memory_bytes",
	  .help = "The size of all maps.",
	  AT(meta.layout.memory_bytes) },
	{ .name = "perfpin_start_time_seconds",
	  .help = "When the monitor started.",
	  AT(meta.started_ns) },
	{ .name = "perfpin_profile_since_time_seconds",
	  .help = "From when the profile is whole.",
	  AT(profile_since_ns) },
	{ .name = "perfpin_samples_since_time_seconds",
	  .help = "From when single samples are left.",
	  AT(samples_since_ns) },
	{ .name = "perfpin_store_events_total",
	  .help = "Waits, exits and memory growth that were seen, by what became of them.",
	  .write = write_store_events },
	{ .name = "perfpin_store_since_time_seconds",
	  .help = "From when each of those stores is whole.",
	  .write = write_store_times },
};

void status_write_metrics(const struct status *const *monitors, size_t count, FILE *out)
{
	for_each_row(metric, metrics) {
		metric_write_heading(metric->name,
				     strstr(metric->name, "_total") ? "counter" : "gauge",
				     metric->help, out);
		for (size_t i = 0; i < count; i++) {
			const struct series series = { .name = metric->name,
						       .status = monitors[i],
						       .out = out };
			const __u64 *word =
				(const __u64 *)((const char *)monitors[i] + metric->offset);

			if (metric->write)
				metric->write(&series);
			else if (strstr(metric->name, "_seconds"))
				write_time(&series, *word);
			else
				write_count(&series, NULL, NULL, *word);
		}
	}
}
