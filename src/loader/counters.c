// SPDX-License-Identifier: MIT
/*
 * Hands the PMU over from one generation's pinned counters to the next's. Counters are pinned where
 * the programs cannot scale them. During an upgrade both generations' are open, and the kernel puts
 * a pinned counter that does not fit into an error state, which lasts until it is enabled again.
 */
#include "base/host.h"
#include "base/log.h"
#include "loader/monitor.h"
#include "pmu/event.h"

#define POLL_NS	   (20 * NSEC_PER_MSEC)
#define TIMEOUT_NS (5 * NSEC_PER_SEC)

/* Reading a pinned event in the error state gives end of file. */
static bool is_off_the_pmu(int fd)
{
	struct reading reading;

	return read(fd, &reading, sizeof(reading)) == 0;
}

int monitor_note_waiting_counters(struct monitor *monitor, int *fds, size_t count)
{
	/* A first generation has no predecessor to wait for. */
	if (!(monitor->meta.degraded & PERFPIN_DEGRADED_SCALING) ||
	    !monitor_control(monitor)->generation)
		return 0;
	for (int *fd = fds; fd < fds + count; fd++) {
		if (*fd < 0 || !is_off_the_pmu(*fd))
			continue;
		if (grow_array(&monitor->waiting_counters, monitor->waiting_count, sizeof(*fd)))
			return log_oom();
		monitor->waiting_counters[monitor->waiting_count++] = TAKE_FD(*fd);
	}
	return 0;
}

/* Enables each waiting counter again, and forgets those that now run. */
static void retry_waiting_counters(struct monitor *monitor)
{
	size_t kept = 0;

	for (size_t i = 0; i < monitor->waiting_count; i++) {
		int fd = monitor->waiting_counters[i];

		if (event_enable(fd) || is_off_the_pmu(fd))
			monitor->waiting_counters[kept++] = fd;
		else
			close_fd(&fd);
	}
	monitor->waiting_count = kept;
}

/* The kernel closes the old counters some time after they are unpinned, and does not say when. */
void monitor_start_waiting_counters(struct monitor *monitor)
{
	for (__u64 waited = 0; monitor->waiting_count && waited < TIMEOUT_NS; waited += POLL_NS) {
		sleep_ns(POLL_NS);
		retry_waiting_counters(monitor);
	}
	if (monitor->waiting_count)
		log_warning("the PMUs have no room for %zu counters, which are not measured; stop other users of the PMU and run 'perfpin upgrade %s', or start a monitor with fewer",
			    monitor->waiting_count, monitor->meta.name);
}
