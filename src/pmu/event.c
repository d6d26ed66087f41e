// SPDX-License-Identifier: MIT
#include "pmu/event.h"

#include <linux/perf_event.h>
#include <strings.h>
#include <sys/syscall.h>

#include "base/text.h"

static const struct software_event {
	const char *name;
	const char *alias;
	__u64 config;
} software_events[] = {
	{ "cpu-clock", NULL, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", NULL, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "cgroup-switches", NULL, PERF_COUNT_SW_CGROUP_SWITCHES },
	{ "alignment-faults", NULL, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", NULL, PERF_COUNT_SW_EMULATION_FAULTS },
};

int event_parse(const char *name, struct perfpin_event *ret)
{
	for_each_row(known, software_events) {
		if (strcasecmp(name, known->name) != 0 &&
		    (!known->alias || strcasecmp(name, known->alias) != 0))
			continue;
		*ret = (struct perfpin_event){ .type = PERF_TYPE_SOFTWARE,
					       .config = known->config };
		snprintf(ret->name, sizeof(ret->name), "%s", known->name);
		return 0;
	}
	return -ENOENT;
}

const char *event_nearest(const char *name)
{
	struct nearest nearest = { .typed = name };

	for_each_row(known, software_events)
		nearest_consider(&nearest, known->name);
	/* An unrelated name is most likely a hardware event, for which the clock stands in. */
	return nearest.distance <= strlen(nearest.best) / 2 ? nearest.best : "cpu-clock";
}

bool event_is_clock(const struct perfpin_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

__u64 event_fixed_period(const struct perfpin_event *event, const struct perfpin_rate *rate)
{
	if (!rate->frequency)
		return rate->period;
	return event_is_clock(event) ? NSEC_PER_SEC / rate->frequency : 0;
}

int event_open_sampling(const struct perfpin_event *event, const struct perfpin_rate *rate,
			unsigned int cpu)
{
	/*
	 * sample_type stays 0: whatever it named, the kernel would gather before our filter runs.
	 */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.freq = rate->frequency != 0,
		.sample_period = rate->frequency ?: rate->period,
		.disabled = 1,
	};
	long fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? negative_errno() : (int)fd;
}
