// SPDX-License-Identifier: MIT
/* Attaching a dormant generation, and the commit that wakes it. */
#include <linux/membarrier.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "base/cpus.h"
#include "base/host.h"
#include "base/log.h"
#include "loader/checks.h"
#include "loader/monitor.h"
#include "pmu/event.h"

struct attachment {
	const char *name;
	int program;
	struct perfpin_event event;
	struct perfpin_rate rate;
};

static int link_program(const struct attachment *what, unsigned int cpu, __u64 cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = cookie);
	AUTO(close_fd) int event = event_open_sampling(&what->event, &what->rate, cpu);
	AUTO(close_fd) int link = -1;

	if (event < 0)
		return event;
	link = bpf_link_create(what->program, event, BPF_PERF_EVENT, &opts);
	if (link < 0)
		return link;
	return ioctl(event, PERF_EVENT_IOC_ENABLE, 0) ? negative_errno() : TAKE_FD(link);
}

static int explain_link_failure(int err, const struct attachment *what, unsigned int cpu)
{
	long limit = read_kernel_setting("perf_event_max_sample_rate", LONG_MAX);

	if (err == -EINVAL && what->rate.frequency > (__u64)limit)
		return log_error(err,
				 "%llu Hz is above kernel.perf_event_max_sample_rate, which is %ld; lower -F, or raise that setting",
				 what->rate.frequency, limit);
	return explain_failure(err, "cannot sample %s on CPU %u", what->event.name, cpu);
}

static int attach(struct monitor *monitor, const struct attachment *what, unsigned int cpu,
		  __u32 bank)
{
	AUTO(close_fd) int link = link_program(what, cpu, COOKIE(monitor->meta.generation, bank));
	char name[32];

	/* The CPU is offline. `sync` attaches it when it is back. */
	if (link == -ENODEV)
		return 0;
	if (link < 0)
		return explain_link_failure(link, what, cpu);
	if (monitor->directory[0]) {
		snprintf(name, sizeof(name), "%s-cpu%u", what->name, cpu);
		return monitor_pin_in_generation(monitor, link, name);
	}
	if (grow_array(&monitor->links, monitor->link_count, sizeof(link)))
		return log_oom();
	monitor->links[monitor->link_count++] = TAKE_FD(link);
	return 0;
}

static int attach_everywhere(struct monitor *monitor)
{
	const struct perfpin_config *config = &monitor->meta.config;
	const struct attachment attachments[] = {
		{ "sampler", monitor->fds[OBJECT_SAMPLER], config->events[0], config->rate },
		{ "heartbeat",
		  monitor->fds[OBJECT_HEARTBEAT],
		  { "cpu-clock", .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK },
		  { .period = PERFPIN_HEARTBEAT_NS } },
	};
	int err = monitor->directory[0] ? monitor_pin_programs(monitor) : 0;
	__u32 bank = 0;

	for_each_cpu(cpu, &monitor->banks) {
		for_each_row(what, attachments)
			if (!err && cpus_selects(&config->cpus, cpu))
				err = attach(monitor, what, cpu, bank);
		bank++;
	}
	return err;
}

static int commit(struct monitor *monitor)
{
	struct perfpin_meta *meta = &monitor->meta;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = meta, .ctx_size_in = sizeof(*meta));

	meta->epoch_offset_ns = host_epoch_offset_ns();
	meta->committed_ns = host_now_ns();
	if (!meta->started_ns)
		meta->started_ns = meta->committed_ns;
	if (bpf_prog_test_run_opts(monitor->fds[OBJECT_COMMIT], &run))
		return negative_errno();
	return run.retval ? -EIO : 0;
}

int monitor_advance(struct monitor *monitor)
{
	bool replacing = monitor_control(monitor)->generation != 0;
	int err, tidied;

	monitor->meta.generation = ++monitor_control(monitor)->issued;
	err = attach_everywhere(monitor);
	if (!err) {
		err = commit(monitor);
		if (err)
			explain_failure(err, "cannot commit the monitor");
	}
	/*
	 * An old program may still owe a sample: wait until every CPU has left the event's handler.
	 */
	if (!err && replacing)
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
	/* Removes the old generation, or after a failure the new one. */
	tidied = monitor->directory[0] && (!err || replacing) ? monitor_tidy(monitor) : 0;
	return err ?: tidied;
}

int monitor_retire(struct monitor *monitor)
{
	monitor->meta.generation = 0;
	return commit(monitor);
}
