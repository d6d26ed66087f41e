// SPDX-License-Identifier: MIT
#include "query/query.h"

#include "base/cpus.h"
#include "base/log.h"
#include "pmu/parse.h"
#include "reader/stores.h"
#include "reader/view.h"

/* A time before boot becomes 1, because 0 means that no time was given. */
static __u64 to_monitor_clock(const struct status *status, __s64 epoch_ns)
{
	return epoch_ns > status->epoch_offset_ns ? (__u64)epoch_ns - status->epoch_offset_ns : 1;
}

/* An exact name comes first, because "cycles" also fits "cycles:u". */
int query_find_event(const struct selector *selector, const struct perfpin_meta *meta)
{
	if (!selector->event)
		return 0;
	for_each_event(event, meta->config.events)
		if (streq(event->name, selector->event))
			return (int)(event - meta->config.events);
	for_each_event(event, meta->config.events)
		if (event_name_fits(event->name, selector->event))
			return (int)(event - meta->config.events);
	return -ENOENT;
}

int query_find_clock(const struct perfpin_meta *meta, struct perfpin_event *ret)
{
	for_each_event(event, meta->config.events) {
		if (event->kind == PERFPIN_EVENT_CLOCK) {
			*ret = *event;
			return 0;
		}
	}
	return log_error(-ENOENT,
			 "wall time needs a clock too, and monitor '%s' samples none; start it with -e cpu-clock -e off-cpu",
			 meta->name);
}

static int explain_no_store(const char *event, const struct status *status)
{
	const char *name = status->meta.name;

	if (status->snapshot && !snapshot_is_view(status->snapshot))
		return log_error(-ENOENT,
				 "this snapshot of monitor '%s' has no %s events; take one with this version of perfpin, from a monitor that records them",
				 name, event);
	if (meta_has_store(&status->meta, store_of_event(event)))
		return log_error(-ENOENT,
				 "monitor '%s' records %s events, but they were not handed over; restart the agent with this version of perfpin",
				 name, event);
	return log_error(-ENOENT,
			 "monitor '%s' does not record %s events; see 'perfpin status %s' for what it has, and start it with -e %s",
			 name, event, name, event);
}

int query_resolve(const struct selector *selector, const struct status *status,
		  struct resolved_query *ret)
{
	const struct perfpin_meta *meta = &status->meta;
	const __s64 from_ns = selector->from_ns, to_ns = selector->to_ns;
	const int event = query_find_event(selector, meta);

	if (event < 0 && store_of_event(selector->event))
		return explain_no_store(selector->event, status);
	if (event < 0)
		return log_error(-ENOENT,
				 "monitor '%s' samples %s, not %s; choose among those, or leave out -e",
				 meta->name, describe_sampling(&meta->config).text,
				 selector->event);
	if (from_ns && to_ns && from_ns >= to_ns)
		return log_usage("the interval from %s to %s is empty; give the earlier time to --from",
				 format_time(from_ns).text, format_time(to_ns).text);
	*ret = (struct resolved_query){
		.selector = selector,
		.event_index = event,
		.interval.from_ns = from_ns ? to_monitor_clock(status, from_ns) : 0,
		.interval.to_ns = to_ns ? to_monitor_clock(status, to_ns) : FOREVER,
	};
	return 0;
}

bool query_selects(const struct resolved_query *query, const struct perfpin_entry *entry)
{
	const struct selector *selector = query->selector;
	bool comm = !selector->comms.count, pid = !selector->pid_count, tid = !selector->tid_count;

	/* The kernel keeps only the start of a long name. */
	for (size_t i = 0; i < selector->comms.count; i++)
		comm |= strncmp(entry->comm, selector->comms.words[i], PERFPIN_COMM_SIZE - 1) == 0;
	for (size_t i = 0; i < selector->pid_count; i++)
		pid |= entry->pid == selector->pids[i];
	for (size_t i = 0; i < selector->tid_count; i++)
		tid |= entry->tid == selector->tids[i];
	return comm && pid && tid && query_selects_event(query, entry->event) &&
	       selector_matches_app_labels(selector, entry) &&
	       selector_matches_cgroup(selector, entry->cgroup);
}

void query_warn_of_gaps(const struct status *status, struct interval interval, __u64 since_ns)
{
	__u64 started_ns = status->meta.started_ns;
	struct perfpin_cpus gapped = {};

	if (since_ns > MAX(interval.from_ns, started_ns))
		log_warning("the requested time is %s retained: some samples before %s have been overwritten; a larger --memory keeps more",
			    since_ns < interval.to_ns ? "only partly" : "no longer fully",
			    status_time(status, since_ns).text);
	else if (interval.from_ns ? interval.from_ns < started_ns : interval.to_ns <= started_ns)
		log_warning("the requested time is %s retained: the monitor started at %s",
			    started_ns < interval.to_ns ? "only partly" : "not",
			    status_time(status, started_ns).text);

	for (__u32 i = 0; i < status->meta.layout.banks; i++) {
		const struct cpu_status *cpu = &status->cpus[i];

		if ((cpu->state == CPU_SILENT && cpu->alive_ns < interval.to_ns) ||
		    cpu->bank.health.gap_end_ns > interval.from_ns)
			cpus_add(&gapped, cpu->bank.health.cpu);
	}
	if (status->total.throttled_ns > interval.from_ns)
		log_warning("the kernel has throttled the sampling to kernel.perf_event_max_sample_rate; see 'perfpin status %s'",
			    status->meta.name);
	if (cpus_count(&gapped))
		log_warning("CPU %s was not measured all of the time; see 'perfpin status %s'",
			    cpus_format(&gapped).text, status->meta.name);
}

void query_warn_of_widening(const struct status *status)
{
	log_warning("single samples reach back only to %s, so the time is widened to whole windows of %s",
		    status_time(status, status->samples_since_ns).text,
		    format_duration(status->meta.config.window_ns).text);
}
