// SPDX-License-Identifier: MIT
/*
 * Attaches a generation's programs to the scheduler, cgroup and module tracepoints, and to sockets.
 */
#include <fcntl.h>

#include <bpf/bpf.h>

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/log.h"
#include "features/checks.h"
#include "loader/monitor.h"

#define REFRESH "refresh"

static const char *const tracepoint_names[OBJECT_RX] = {
	[OBJECT_UNLOAD] = "module_free",      [OBJECT_SWITCH] = "sched_switch",
	[OBJECT_MOVE] = "cgroup_attach_task", [OBJECT_MKDIR] = "cgroup_mkdir",
	[OBJECT_RMDIR] = "cgroup_rmdir",      [OBJECT_EMPTY] = "cgroup_notify_populated",
	[OBJECT_EXIT] = "sched_process_exit",
};

static const struct net_hook {
	const char *name;
	enum object program;
	enum bpf_attach_type type;
} net_hooks[] = {
	{ "ingress", OBJECT_RX, BPF_CGROUP_INET_INGRESS },
	{ "egress", OBJECT_TX, BPF_CGROUP_INET_EGRESS },
	{ "sock_ops", OBJECT_CONNECT, BPF_CGROUP_SOCK_OPS },
};

static int hook_tracepoint(struct monitor *monitor, enum object program)
{
	int link =
		bpf_raw_tracepoint_open(program == OBJECT_UNLOAD ? tracepoint_names[program] : NULL,
					monitor->fds[program]);

	if (link < 0)
		return explain_failure(link, "cannot attach to %s", tracepoint_names[program]);
	return monitor_keep_link(monitor, link, "%s", tracepoint_names[program]);
}

int run_iterator(int program, const struct bpf_link_create_opts *opts)
{
	AUTO(close_fd) int link = bpf_link_create(program, 0, BPF_TRACE_ITER, opts);
	AUTO(close_fd) int iterator = link < 0 ? link : bpf_iter_create(link);
	char output;

	if (iterator < 0)
		return iterator;
	/* The kernel pauses after a million objects. */
	while (read(iterator, &output, sizeof(output)) < 0)
		if (errno != EAGAIN)
			return negative_errno();
	return 0;
}

/* The kernel holds cgroup_mutex while it iterates, so this cannot race with a mkdir. */
static int scan_cgroups(const struct monitor *monitor)
{
	union bpf_iter_link_info walk = { .cgroup.order = BPF_CGROUP_ITER_DESCENDANTS_PRE };
	LIBBPF_OPTS(bpf_link_create_opts, opts, .iter_info = &walk, .iter_info_len = sizeof(walk));
	const int err = run_iterator(monitor->fds[OBJECT_SCAN], &opts);

	return err ? explain_failure(err, "cannot list the cgroups") : 0;
}

/* The program goes on the root cgroup, because removing any other cgroup would detach it. */
static int hook_sockets(struct monitor *monitor, const struct net_hook *hook)
{
	AUTO(close_fd) int link = monitor_open_kept(monitor, 0, hook->name);
	AUTO(close_fd) int root = -1;
	char directory[PATH_MAX];
	int err;

	if (link >= 0) {
		err = bpf_link_update(link, monitor->fds[hook->program], NULL);
		return err ? explain_failure(err, "cannot replace the %s hook", hook->name) : 0;
	}
	if (!cgroup_directory("/", directory))
		root = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return log_error(-ENOENT, "--net cannot open the root cgroup; mount cgroup2");
	link = bpf_link_create(monitor->fds[hook->program], root, hook->type, NULL);
	if (link == -EPERM || link == -E2BIG)
		return log_error(link,
				 "another tool has the root cgroup's %s hook to itself, or it is full; see 'bpftool cgroup show %s', or leave out --net",
				 hook->name, directory);
	if (link < 0)
		return explain_failure(link, "cannot attach the %s hook", hook->name);
	return monitor_keep_net_link(monitor, TAKE_FD(link), hook->name);
}

int monitor_hook(struct monitor *monitor)
{
	int err, refresh;

	if (monitor->fds[OBJECT_UNLOAD] >= 0) {
		err = hook_tracepoint(monitor, OBJECT_UNLOAD);
		if (err)
			return err;
	}
	if (!monitor->meta.layout.cgroups)
		return 0;
	for (int program = OBJECT_SWITCH; program < OBJECT_RX; program++) {
		err = hook_tracepoint(monitor, program);
		if (err)
			return err;
	}
	err = scan_cgroups(monitor);
	if (err)
		return err;
	for_each_row(hook, net_hooks) {
		err = monitor->meta.config.net ? hook_sockets(monitor, hook) : 0;
		if (err)
			return err;
	}
	refresh = fcntl(monitor->fds[OBJECT_REFRESH], F_DUPFD_CLOEXEC, 3);
	if (refresh < 0)
		return explain_failure(negative_errno(), "cannot keep the programs");
	return monitor_keep_link(monitor, refresh, REFRESH);
}

/*
 * Runs the old and the new accounting program back to back on each CPU. Otherwise, on a CPU that
 * never switches tasks, each would learn of the commit at its own next heartbeat.
 */
void monitor_hand_over_accounts(const struct monitor *monitor, __u32 old_generation)
{
	AUTO(close_fd)
	int old = old_generation ? monitor_open_kept(monitor, old_generation, REFRESH) : -1;
	const int programs[] = { old, monitor->fds[OBJECT_REFRESH] };

	for_each_cpu(cpu, &monitor->banks) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		/* The run fails on an offline CPU, which has nothing to hand over. */
		for_each_row(program, programs)
			if (*program >= 0)
				bpf_prog_test_run_opts(*program, &run);
	}
}
