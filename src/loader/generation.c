// SPDX-License-Identifier: MIT
/*
 * Replaces the running generation. New programs are attached first, and do nothing until the commit
 * makes their generation the current one.
 */
#include <bpf/bpf.h>

#include "base/host.h"
#include "base/log.h"
#include "features/checks.h"
#include "loader/threads.h"

/*
 * Tells the running tracepoint programs which generation follows them, for takes_hit(). The first
 * wait ends the hits that began before the new program was attached. The second ends those that
 * have not seen the successor, which must be over before the commit.
 */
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

static int attach_and_commit(struct monitor *monitor, __u32 old_generation)
{
	int err;

	err = monitor_attach(monitor);

	if (err)

		return err;
	err = monitor_hook(monitor);
	if (err)
		return err;
	err = stores_attach(monitor);
	if (err)
		return err;
	err = threads_pin(monitor);
	if (err)
		return err;
	if (old_generation && monitor->fds[OBJECT_TRACER] >= 0)
		announce_successor(monitor);
	err = commit(monitor);
	if (err)
		return explain_failure(err, "cannot commit the monitor");
	monitor_hand_over_accounts(monitor, old_generation);
	/* An old program may be about to take a sample that the new one has left to it. */
	if (old_generation)
		wait_for_programs();
	return 0;
}

int monitor_advance(struct monitor *monitor)
{
	const __u32 old_generation = monitor_control(monitor)->generation;
	const bool is_pinned = monitor->directory[0];
	int err = attach_and_commit(monitor, old_generation);

	if (err) {
		/* This unpins the new generation. A first generation goes with its whole monitor. */
		if (is_pinned && old_generation)
			monitor_tidy(monitor);
		return err;
	}
	if (!is_pinned)
		return 0;
	/* This unpins the old generation. */
	err = monitor_tidy(monitor);
	if (old_generation)
		monitor_start_waiting_counters(monitor);
	return err;
}

int monitor_retire(struct monitor *monitor)
{
	monitor->meta.generation = 0;
	return commit(monitor);
}
