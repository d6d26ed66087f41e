// SPDX-License-Identifier: MIT
#include "pmu/event.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#define ARM64_USER_ACCESS (1 << 1) /* in config1 */

#define BOTH_MODES  (PERFPIN_CONTEXT_USER | PERFPIN_CONTEXT_KERNEL)
#define BOTH_WORLDS (PERFPIN_CONTEXT_GUEST | PERFPIN_CONTEXT_HOST)

/* Any PMU that can sample at all accepts this. */
#define TRIAL_PERIOD (1 << 20)

const struct context_name context_names[CONTEXTS] = {
	{ "user", PERFPIN_CONTEXT_USER }, { "kernel", PERFPIN_CONTEXT_KERNEL },
	{ "idle", PERFPIN_CONTEXT_IDLE }, { "guest", PERFPIN_CONTEXT_GUEST },
	{ "host", PERFPIN_CONTEXT_HOST },
};

struct context_list contexts_format(__u8 contexts)
{
	struct context_list list = { "none" };
	char *end = list.text;

	for_each_row(row, context_names)
		if (contexts & row->context)
			end += sprintf(end, "%s%s", end == list.text ? "" : ",", row->name);
	return list;
}

size_t events_count(const struct perfpin_event *events, size_t capacity)
{
	size_t count = 0;

	while (count < capacity && events[count].name[0])
		count++;
	return count;
}

size_t event_leader(const struct perfpin_event *events, size_t index)
{
	if (!events[index].group || events[index].kind != PERFPIN_EVENT_CORE)
		return index;
	for (size_t i = 0;; i++)
		if (events[i].group == events[index].group && events[i].kind == PERFPIN_EVENT_CORE)
			return i;
}

static bool is_kernel_only(const struct perfpin_event *event)
{
	if (event->kind != PERFPIN_EVENT_SOFTWARE)
		return event->kind == PERFPIN_EVENT_TRACEPOINT;
	return event->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       event->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS ||
	       event->config[0] == PERF_COUNT_SW_CGROUP_SWITCHES;
}

bool event_is_fault(const struct perfpin_event *event)
{
	return event->kind == PERFPIN_EVENT_SOFTWARE &&
	       (event->config[0] == PERF_COUNT_SW_PAGE_FAULTS ||
		event->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		event->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

enum emptiness event_emptiness(const struct perfpin_event *event, __u8 exclude)
{
	if ((exclude & BOTH_MODES) == BOTH_MODES || (exclude & BOTH_WORLDS) == BOTH_WORLDS)
		return EMPTY_EVERYWHERE;
	return exclude & PERFPIN_CONTEXT_KERNEL && is_kernel_only(event) ? EMPTY_OUTSIDE_KERNEL :
									   NOT_EMPTY;
}

struct perfpin_rate event_rate(const struct perfpin_event *event,
			       const struct perfpin_config *config)
{
	struct perfpin_rate rate =
		event->rate.frequency || event->rate.period ? event->rate : config->rate;

	if (event->kind == PERFPIN_EVENT_TRACEPOINT && rate.frequency)
		return (struct perfpin_rate){ .period = 1 };
	return rate;
}

__u64 event_audited_period(const struct perfpin_event *event, const struct perfpin_config *config)
{
	struct perfpin_rate rate = event_rate(event, config);

	/*
	 * The sampler cannot read a tracepoint's count. With --kernel-scope there is a perf event
	 * for each cgroup, and the sampler remembers only one of them.
	 */
	if (event->kind == PERFPIN_EVENT_TRACEPOINT || config->kernel_scope)
		return 0;
	if (!rate.frequency)
		return rate.period;
	return event->kind == PERFPIN_EVENT_CLOCK ? NSEC_PER_SEC / rate.frequency : 0;
}

int event_open(const struct perfpin_event *event, const struct event_target *target)
{
	/*
	 * sample_type stays 0, or the kernel would gather those fields before the BPF filter runs.
	 */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.freq = target->rate.frequency != 0,
		.sample_period = target->rate.frequency ?: target->rate.period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = target->leader < 0,
		.pinned = target->pinned && target->leader < 0,
		.exclude_user = !!(target->exclude & PERFPIN_CONTEXT_USER),
		.exclude_kernel = !!(target->exclude & PERFPIN_CONTEXT_KERNEL),
		.exclude_hv = !!(target->exclude & PERFPIN_CONTEXT_KERNEL),
		.exclude_guest = !!(target->exclude & PERFPIN_CONTEXT_GUEST),
		.exclude_host = !!(target->exclude & PERFPIN_CONTEXT_HOST),
	};
	long fd;

#ifdef __aarch64__
	if (target->user_reads && event->kind == PERFPIN_EVENT_CORE)
		attr.config1 |= ARM64_USER_ACCESS;
#endif
	fd = syscall(SYS_perf_event_open, &attr, target->thread, target->cpu, target->leader,
		     PERF_FLAG_FD_CLOEXEC | (target->is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
	return fd < 0 ? negative_errno() : (int)fd;
}

int event_enable(int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? negative_errno() : 0;
}

int event_try(const struct perfpin_event *event, struct event_target target, bool sample)
{
	AUTO(close_fd) int fd = -1;

	/* A tracepoint that has an id exists, and closing a tracepoint's event is slow. */
	if (event->kind == PERFPIN_EVENT_TRACEPOINT)
		return 0;
	target.rate.period = sample ? TRIAL_PERIOD : 0;
	fd = event_open(event, &target);
	return fd < 0 ? fd : 0;
}

bool event_is_missing(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP || err == -ENXIO;
}

__u8 event_excludable(const struct perfpin_event *event, struct event_target target, __u8 wanted)
{
	__u8 refused = 0;

	/* exclude_idle is ignored by counts, and in samples drops the idle task's softirqs too. */
	wanted &= ~PERFPIN_CONTEXT_IDLE;
	switch (event->kind) {
	case PERFPIN_EVENT_CORE:
		break;
	/* Software events and tracepoints occur only in the host, never in a guest. */
	case PERFPIN_EVENT_SOFTWARE:
		return wanted & ~PERFPIN_CONTEXT_HOST;
	case PERFPIN_EVENT_TRACEPOINT:
		return wanted & PERFPIN_CONTEXT_GUEST;
	default:
		return 0;
	}

	for_each_row(row, context_names) {
		AUTO(close_fd) int fd = -1;

		target.exclude = wanted & row->context;
		if (target.exclude)
			fd = event_open(event, &target);
		/* Any other error is not about the flag, and is for the real open to report. */
		if (fd == -EINVAL || fd == -EOPNOTSUPP)
			refused |= target.exclude;
	}
	return wanted & ~refused;
}
