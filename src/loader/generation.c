// SPDX-License-Identifier: MIT
/* Attaching a dormant generation, and the commit that wakes it. */
#include <bpf/bpf.h>

#include "base/host.h"
#include "base/log.h"
#include "features/checks.h"
#include "loader/monitor.h"

/* For takes_hit(): no older program may count on its successor too early, or too late. */
static void announce_successor(struct monitor *monitor)
{
	wait_for_programs();
	monitor_control(monitor)->successor = monitor->meta.generation;
	wait_for_programs();
}

static int commit(struct monitor *monitor)
{
	struct perfpin_meta *meta = &monitor->meta;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = meta, .ctx_size_in = sizeof(*meta));

	meta->epoch_offset_ns = host_epoch_offset_ns();
	meta->committed_ns = host_now_ns();
	if (!meta->started_ns)
		meta->started_ns = meta->committed_ns;
	meta->net_since_ns = meta->config.net ? meta->net_since_ns ?: meta->committed_ns : 0;
	if (bpf_prog_test_run_opts(monitor->fds[OBJECT_COMMIT], &run))
		return negative_errno();
	return run.retval ? -EIO : 0;
}

int monitor_advance(struct monitor *monitor)
{
	const __u32 old_generation = monitor_control(monitor)->generation;
	const bool replacing = old_generation != 0;
	int err, tidied;

	err = monitor_attach(monitor) ?: monitor_hook(monitor);
	if (!err && replacing && monitor->fds[OBJECT_TRACER] >= 0)
		announce_successor(monitor);
	if (!err) {
		err = commit(monitor);
		if (err)
			explain_failure(err, "cannot commit the monitor");
		else
			monitor_hand_over_accounts(monitor, old_generation);
	}
	/* An old program may still owe a sample. */
	if (!err && replacing)
		wait_for_programs();
	/* Removes the old generation, or after a failure the new one. */
	tidied = monitor->directory[0] && (!err || replacing) ? monitor_tidy(monitor) : 0;
	return err ?: tidied;
}

int monitor_retire(struct monitor *monitor)
{
	monitor->meta.generation = 0;
	return commit(monitor);
}
