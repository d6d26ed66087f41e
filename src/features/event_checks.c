// SPDX-License-Identifier: MIT
#include "features/event_checks.h"

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/host.h"
#include "base/log.h"
#include "config/settings.h"
#include "features/checks.h"
#include "features/hybrid.h"
#include "features/probes.h"
#include "pmu/parse.h"

static int check_occurs(const struct perfpin_event *event, const struct perfpin_config *config)
{
	const enum emptiness emptiness = event_emptiness(event, event->exclude | config->exclude);

	if (emptiness == EMPTY_EVERYWHERE)
		return log_usage("nothing of %s is left by its modifiers and --exclude; exclude less",
				 event->name);
	if (emptiness == EMPTY_OUTSIDE_KERNEL)
		return log_usage("%s occurs only in the kernel, which is excluded; put :u on the other events instead",
				 event->name);
	return 0;
}

static int check_sampled(const struct perfpin_event *event, const struct perfpin_config *config)
{
	struct perfpin_rate rate = event_rate(event, config);

	if (event->kind == PERFPIN_EVENT_CLOCK && !rate.frequency &&
	    rate.period < CLOCK_MIN_PERIOD_NS)
		return log_usage("the period of %s is in nanoseconds, and at least %d; raise -c, or use -F",
				 event->name, CLOCK_MIN_PERIOD_NS);
	if (event->kind != PERFPIN_EVENT_TRACEPOINT)
		return check_occurs(event, config);
	if (config->kernel_scope)
		return log_usage("the kernel runs a tracepoint's program for every cgroup; leave out --kernel-scope, or sample %s in another monitor",
				 event->name);
	/* The kernel attaches a program to a tracepoint only once. */
	for (const struct perfpin_event *other = config->events; other < event; other++)
		if (other->type == event->type && other->config[0] == event->config[0])
			return log_usage("the tracepoint %s is given twice; keep one", other->name);
	return check_occurs(event, config);
}

static int check_frequency_applies(const struct perfpin_config *config)
{
	bool only_tracepoints = true,
	     asked = config->rate.frequency && config->rate.frequency != DEFAULT_FREQUENCY;

	for_each_event(event, config->events)
		only_tracepoints &= event->kind == PERFPIN_EVENT_TRACEPOINT;
	for_each_event(event, config->events)
		if (event->kind == PERFPIN_EVENT_TRACEPOINT &&
		    (event->rate.frequency || (asked && only_tracepoints)))
			return log_usage("the tracepoint %s has no frequency; give a period with -c",
					 event->name);
	return 0;
}

static int check_kernel_scope(const struct perfpin_config *config)
{
	char path[PATH_MAX];
	size_t count = 0;

	for (const char *rest = config->cgroups; cgroup_next_in_scope(&rest, path); count++)
		if (cgroup_is_glob(path))
			return log_usage("--kernel-scope opens each cgroup, so it takes no glob such as %s; name each",
					 path);
	if (!count)
		return log_usage(
			"--kernel-scope has no cgroup to open the events for; add --cgroup");
	if (count > PERFPIN_MAX_KERNEL_SCOPES)
		return log_usage("--kernel-scope takes up to %d cgroups; select a common parent",
				 PERFPIN_MAX_KERNEL_SCOPES);
	return 0;
}

int events_check(const struct perfpin_config *config)
{
	int err;

	if (config->kernel_scope) {
		err = check_kernel_scope(config);
		if (err)
			return err;
	}
	err = check_frequency_applies(config);
	if (err)
		return err;
	for_each_event(event, config->events) {
		err = check_sampled(event, config);
		if (err)
			return err;
	}
	for_each_event(counter, config->counters) {
		if (counter->rate.frequency || counter->rate.period)
			return log_usage("the counter %s is read with each sample; leave out its period or freq",
					 counter->name);
		err = check_occurs(counter, config);
		if (err)
			return err;
	}
	return 0;
}

static bool has_hardware_pmu(struct event_target target)
{
	struct perfpin_event cycles = {};

	return !events_parse(&(struct event_parser){}, "cycles", &cycles, 1) &&
	       !event_try(&cycles, target, false);
}

static int probe_counts(const struct perfpin_event *event, struct event_target target)
{
	int err;

	if (event->kind == PERFPIN_EVENT_SHARED)
		return log_error(-EOPNOTSUPP,
				 "%s counts for several CPUs at once, so it belongs to no stack or cgroup; read it with perf stat",
				 event->name);
	err = event_try(event, target, false);
	if (!err)
		return 0;
	if (!event_is_missing(err) && err != -EINVAL && err != -ENODEV)
		return explain_failure(err, "cannot open %s", event->name);
	if (event->kind == PERFPIN_EVENT_CORE && !has_hardware_pmu(target))
		return log_error(err,
				 "%s is not supported here: like most virtual machines, this host has no hardware PMU; try cpu-clock",
				 event->name);
	return log_error(err,
			 "%s is not supported here: the %s PMU refuses it on CPU %d (%s); see 'perfpin events'",
			 event->name, event->pmu, target.cpu, strerror(-err));
}

static int probe_sampled(const struct perfpin_event *event, struct event_target target)
{
	int err = probe_counts(event, target);

	if (err || !event_try(event, target, true))
		return err;
	return log_error(-EOPNOTSUPP,
			 "%s cannot be sampled: the %s PMU only counts; read it at another event's samples with --counter %s",
			 event->name, event->pmu, event->name);
}

/*
 * The PMU need not exclude idle: a delta that spans the idle task is marked, as for any other task.
 */
static int probe_counter(const struct perfpin_event *counter, struct event_target target,
			 __u8 exclude)
{
	int err = probe_counts(counter, target);

	exclude &= ~(PERFPIN_CONTEXT_IDLE | event_excludable(counter, target, exclude));
	for_each_row(row, context_names)
		if (!err && exclude & row->context)
			return log_error(-EOPNOTSUPP,
					 "the %s PMU cannot apply exclude_%s to a count of %s, which would include everything; exclude on the sampled event alone, as in -e cpu-clock:u",
					 counter->pmu, row->name, counter->name);
	return err;
}

/* The selected, online CPUs, split by whether their kind of core has an event. */
struct coverage {
	struct perfpin_cpus covered;
	struct perfpin_cpus left_out;
};

static struct coverage event_coverage(const struct perfpin_event *event,
				      const struct perfpin_config *config)
{
	struct perfpin_cpus online = {};
	struct coverage coverage = {};
	struct perfpin_event local;

	cpus_read("online", &online);
	for_each_cpu(cpu, &online)
		if (cpus_selects(&config->cpus, cpu))
			cpus_add(event_for_cpu(event, cpu, &local) ? &coverage.covered :
								     &coverage.left_out,
				 cpu);
	return coverage;
}

/* An event as it would be opened on the first CPU that has it. */
struct trial {
	struct perfpin_event event;
	struct event_target target;
};

static int choose_trial(const struct perfpin_event *event, const struct perfpin_config *config,
			struct trial *ret)
{
	struct coverage coverage = event_coverage(event, config);
	unsigned int cpu;

	if (!cpus_count(&coverage.covered) && cpus_count(&coverage.left_out))
		return log_error(-EOPNOTSUPP,
				 "%s belongs to the %s PMU, and CPU %s is another kind of core; select others with --cpu",
				 event->name, event->pmu, cpus_format(&coverage.left_out).text);
	/* If every selected CPU is offline, any other has to do. */
	if (!cpus_count(&coverage.covered))
		cpus_read("online", &coverage.covered);
	cpu = cpus_next(&coverage.covered, 0);
	event_for_cpu(event, cpu, &ret->event);
	ret->target = ON_CPU(cpu);
	return 0;
}

int events_probe(struct perfpin_meta *meta)
{
	const struct perfpin_config *config = &meta->config;
	struct trial trial = {};
	int err;

	for_each_event(event, config->events) {
		err = choose_trial(event, config, &trial);
		if (err)
			return err;
		err = probe_sampled(&trial.event, trial.target);
		if (err)
			return err;
		/* A tracepoint's program runs before the kernel looks at any event's flags. */
		if (event->kind != PERFPIN_EVENT_TRACEPOINT)
			meta->excluded_by_pmu[event - config->events] =
				event_excludable(&trial.event, trial.target,
						 event->exclude | config->exclude);
	}
	for_each_event(counter, config->counters) {
		err = choose_trial(counter, config, &trial);
		if (err)
			return err;
		err = probe_counter(&trial.event, trial.target, counter->exclude | config->exclude);
		if (err)
			return err;
		if (counter->role == PERFPIN_ROLE_MPERF && !meta->mperf_hz)
			meta->mperf_hz = probe_tsc_hz();
	}
	return 0;
}

static void warn_of_partial_coverage(const struct perfpin_event *event,
				     const struct perfpin_config *config)
{
	const struct coverage coverage = event_coverage(event, config);

	if (cpus_count(&coverage.left_out))
		log_warning("%s is measured only on CPU %s: CPU %s is another kind of core",
			    event->name, cpus_format(&coverage.covered).text,
			    cpus_format(&coverage.left_out).text);
}

void events_warn(const struct perfpin_config *config)
{
	long percent = read_kernel_setting("perf_cpu_time_max_percent", 0);
	long rate = read_kernel_setting("perf_event_max_sample_rate", 0);
	bool interrupts = false;

	for_each_event(event, config->events) {
		warn_of_partial_coverage(event, config);
		interrupts |= event->kind >= PERFPIN_EVENT_CORE;
	}
	for_each_event(counter, config->counters)
		warn_of_partial_coverage(counter, config);
	if (interrupts && rate > 0 && percent > 0 && percent < 100)
		log_warning("if a PMU's samples take more than %ld ns each, the kernel lowers kernel.perf_event_max_sample_rate for the whole host; cpu-clock never makes it",
			    (long)NSEC_PER_SEC / rate * percent / 100);
}
