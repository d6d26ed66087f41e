// SPDX-License-Identifier: MIT
/* Opens the perf events of one generation, and attaches its BPF programs to them. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/log.h"
#include "config/settings.h"
#include "features/checks.h"
#include "features/hybrid.h"
#include "loader/monitor.h"
#include "pmu/event.h"

#define WHOLE_CPU (-1)

/* The descriptors of one CPU's events. They stay open until every group has all its members. */
struct opened {
	int fds[PERFPIN_MAX_COUNTERS];
	size_t count;
};

static void close_opened(struct opened *opened)
{
	while (opened->count)
		close_fd(&opened->fds[--opened->count]);
}

static int explain_open_failure(int err, const struct perfpin_event *event,
				const struct event_target *target)
{
	long limit = read_kernel_setting("perf_event_max_sample_rate", LONG_MAX);

	if (err == -EINVAL && target->rate.frequency > (__u64)limit)
		return log_error(err,
				 "%llu Hz is above kernel.perf_event_max_sample_rate, which is %ld; lower -F, or raise that setting",
				 target->rate.frequency, limit);
	if (err == -EINVAL && target->leader >= 0)
		return log_error(err,
				 "%s does not fit in its group: the %s PMU cannot count them all at once; make the group smaller",
				 event->name, event->pmu);
	if (err == -ENOENT && target->is_cgroup)
		return log_error(err,
				 "this host cannot do --kernel-scope: its perf_event controller is on cgroup v1, or the root's cgroup.subtree_control was never written; leave it out");
	if (event_is_missing(err))
		return log_error(err, "%s is not supported on CPU %d; select others with --cpu",
				 event->name, target->cpu);
	return explain_failure(err, "cannot open %s on CPU %d", event->name, target->cpu);
}

/*
 * Opens the first of events that is not open yet. Its descriptor is -1 if it belongs to another
 * kind of core. Returns -ENODEV, without a message, if the CPU is offline.
 */
static int open_next(struct opened *opened, const struct perfpin_event *events,
		     struct event_target target)
{
	size_t index = opened->count, leader = event_leader(events, index);
	struct perfpin_event event;
	int fd;

	if (!event_for_cpu(&events[index], target.cpu, &event)) {
		opened->fds[opened->count++] = -1;
		return 0;
	}
	if (leader != index)
		target.leader = opened->fds[leader];
	fd = event_open(&event, &target);
	if (fd < 0)
		return fd == -ENODEV ? fd : explain_open_failure(fd, &event, &target);
	opened->fds[opened->count++] = fd;
	return 0;
}

static int enable_opened(const struct opened *opened)
{
	int err = 0;

	for (size_t i = 0; i < opened->count && !err; i++)
		if (opened->fds[i] >= 0)
			err = event_enable(opened->fds[i]);
	return err ? log_errno(err, "cannot enable the events") : 0;
}

static int link_program(const struct monitor *monitor, int object, int event, size_t index)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = index);

	return bpf_link_create(monitor->fds[object], event, BPF_PERF_EVENT, &opts);
}

/* cgroup is a descriptor, or WHOLE_CPU. */
static int attach_samplers(struct monitor *monitor, unsigned int cpu, int cgroup, size_t scope)
{
	const struct perfpin_config *config = &monitor->meta.config;
	AUTO(close_opened) struct opened opened = {};

	for_each_event(event, config->events) {
		const size_t index = event - config->events;
		const struct event_target target = {
			.cpu = (int)cpu,
			.thread = cgroup,
			.leader = -1,
			.is_cgroup = cgroup != WHOLE_CPU,
			.exclude = monitor->meta.excluded_by_pmu[index],
			.rate = event_rate(event, config),
		};
		int err, link;

		if (event->kind == PERFPIN_EVENT_TRACEPOINT) {
			opened.fds[opened.count++] = -1;
			continue;
		}
		err = open_next(&opened, config->events, target);
		if (err)
			return err;
		if (opened.fds[index] < 0)
			continue;
		link = link_program(monitor, OBJECT_SAMPLER, opened.fds[index], index);
		if (link < 0)
			return explain_failure(link, "cannot sample %s on CPU %u", event->name,
					       cpu);
		err = monitor_keep_link(monitor, link, "event%zu-scope%zu-cpu%u", index, scope,
					cpu);
		if (err)
			return err;
	}
	return enable_opened(&opened);
}

static int attach_counters(struct monitor *monitor, unsigned int cpu, __u32 bank)
{
	const struct perfpin_meta *meta = &monitor->meta;
	AUTO(close_opened) struct opened opened = {};
	int err;

	for_each_event(counter, meta->config.counters) {
		__u32 index = opened.count, key = bank * meta->layout.counters + index;
		struct event_target target = ON_CPU(cpu);

		target.exclude = counter->exclude | meta->config.exclude;
		target.pinned = meta->degraded & PERFPIN_DEGRADED_SCALING &&
				counter->kind == PERFPIN_EVENT_CORE;
		err = open_next(&opened, meta->config.counters, target);
		if (err)
			return err;
		if (opened.fds[index] < 0)
			continue;
		err = bpf_map_update_elem(monitor->fds[OBJECT_COUNTERS], &key, &opened.fds[index],
					  0);
		if (err)
			return explain_failure(err, "cannot read %s from BPF", counter->name);
	}
	err = enable_opened(&opened);
	if (err)
		return err;
	return monitor_note_waiting_counters(monitor, opened.fds, opened.count);
}

static int attach_heartbeat(struct monitor *monitor, unsigned int cpu)
{
	const struct perfpin_event clock = config_defaults().events[0];
	AUTO(close_opened) struct opened opened = {};
	struct event_target target = ON_CPU(cpu);
	int err, link;

	target.rate.period = PERFPIN_HEARTBEAT_NS;
	err = open_next(&opened, &clock, target);
	if (err)
		return err;
	link = link_program(monitor, OBJECT_HEARTBEAT, opened.fds[0], 0);
	if (link < 0)
		return explain_failure(link, "cannot start the heartbeat of CPU %u", cpu);
	err = monitor_keep_link(monitor, link, "heartbeat-cpu%u", cpu);
	if (err)
		return err;
	return enable_opened(&opened);
}

/*
 * A tracepoint's program runs on every CPU, so one link is enough. The perf event is needed only to
 * attach the program, and is never enabled.
 */
static int attach_tracepoint(struct monitor *monitor, size_t index)
{
	const struct perfpin_event *event = &monitor->meta.config.events[index];
	const struct event_target target = ON_CPU(sched_getcpu());
	AUTO(close_fd) int fd = event_open(event, &target);
	int link;

	if (fd < 0)
		return explain_open_failure(fd, event, &target);
	link = link_program(monitor, OBJECT_TRACER, fd, index);
	if (link == -EINVAL)
		return log_error(link,
				 "%s takes no tracepoint program: it is a probe, or ftrace's own; choose a static tracepoint",
				 event->name);
	if (link == -E2BIG)
		return log_error(link,
				 "%s has as many programs as the kernel allows; stop another tool's",
				 event->name);
	if (link < 0)
		return explain_failure(link, "cannot sample %s", event->name);
	return monitor_keep_link(monitor, link, "event%zu", index);
}

static bool is_within_another(const char *path, const char *scope)
{
	char other[PATH_MAX];

	while (cgroup_next_in_scope(&scope, other))
		if (!streq(path, other) && cgroup_is_within(path, other))
			return true;
	return false;
}

/*
 * Opens the cgroups of --kernel-scope. The descriptor is -1 for a cgroup that does not exist, and
 * for one below another selected cgroup, whose events already count it.
 */
static int open_scope(struct perfpin_meta *meta, struct opened *cgroups)
{
	char path[PATH_MAX], directory[PATH_MAX];
	struct stat status;

	_Static_assert(ARRAY_SIZE(cgroups->fds) >= PERFPIN_MAX_KERNEL_SCOPES, "");
	for (const char *rest = meta->config.cgroups; cgroup_next_in_scope(&rest, path);) {
		int *fd = &cgroups->fds[cgroups->count];

		if (cgroups->count == PERFPIN_MAX_KERNEL_SCOPES ||
		    cgroup_directory(path, directory))
			return log_error(-ENOENT,
					 "--kernel-scope needs the directory of cgroup %s; mount cgroup2",
					 path);
		*fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (*fd < 0 && errno != ENOENT)
			return explain_failure(negative_errno(), "cannot open cgroup %.200s", path);
		meta->scope_ids[cgroups->count++] = fstat(*fd, &status) ? 0 : status.st_ino;
		if (is_within_another(path, meta->config.cgroups))
			close_fd(fd);
	}
	return 0;
}

/* Returns -ENODEV, without a message, if the CPU is offline. */
static int attach_cpu(struct monitor *monitor, unsigned int cpu, __u32 bank,
		      const struct opened *cgroups)
{
	int err;

	err = attach_heartbeat(monitor, cpu);

	if (err)

		return err;
	err = attach_counters(monitor, cpu, bank);
	if (err)
		return err;
	if (!config_has_perf_events(&monitor->meta.config))
		return 0;
	if (!monitor->meta.config.kernel_scope)
		return attach_samplers(monitor, cpu, WHOLE_CPU, 0);
	for (size_t i = 0; i < cgroups->count && !err; i++)
		if (cgroups->fds[i] >= 0)
			err = attach_samplers(monitor, cpu, cgroups->fds[i], i);
	return err;
}

int monitor_attach(struct monitor *monitor)
{
	const struct perfpin_config *config = &monitor->meta.config;
	AUTO(close_opened) struct opened cgroups = {};
	int err = config->kernel_scope ? open_scope(&monitor->meta, &cgroups) : 0;
	__u32 bank = 0;

	for_each_cpu(cpu, &monitor->banks) {
		if (!err && cpus_selects(&config->cpus, cpu))
			err = attach_cpu(monitor, cpu, bank, &cgroups);
		/* `sync` attaches an offline CPU when it is back. */
		if (err == -ENODEV)
			err = 0;
		bank++;
	}
	for_each_event(event, config->events)
		if (!err && event->kind == PERFPIN_EVENT_TRACEPOINT)
			err = attach_tracepoint(monitor, event - config->events);
	return err;
}
