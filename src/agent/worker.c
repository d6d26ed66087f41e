// SPDX-License-Identifier: MIT
#include "agent/worker.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <perfpin/growth.h>

#include "base/child.h"
#include "base/host.h"
#include "base/log.h"
#include "loader/lifecycle.h"
#include "pmu/event.h"
#include "reader/reader.h"
#include "reader/symbols.h"
#include "reader/view.h"
#include "sync/notices.h"

#define DATA_LIMIT	(1024 * MIB)
#define BURST_WINDOW_NS NSEC_PER_SEC
/* The least time between two searches for new binaries in a burst. */
#define BURST_SYNC_NS (100 * NSEC_PER_MSEC)

struct worker {
	struct work work;
	pid_t parent;
	int file;
};

struct burst {
	struct monitor monitor;
	__u64 end_ns;
};

static void burst_release(struct burst *burst)
{
	monitor_release(&burst->monitor);
}

/* It reads the cache and the iterator's pin, which only the monitor's readers may open. */
static int confine(void)
{
	if (setrlimit(RLIMIT_DATA,
		      &(struct rlimit){ .rlim_cur = DATA_LIMIT, .rlim_max = DATA_LIMIT }) ||
	    setrlimit(RLIMIT_FSIZE,
		      &(struct rlimit){ .rlim_cur = MAX_REPLY_SIZE, .rlim_max = MAX_REPLY_SIZE }))
		return negative_errno();
	return child_drop_privileges_but(1U << CAP_DAC_READ_SEARCH);
}

static int write_snapshot(struct worker *worker, struct perfpin_reader *reader,
			  struct interval interval, const char *reason)
{
	AUTO(names_clear)
	struct names names = { .reader = reader, .symbol_options.cache_only = true };
	AUTO(status_release) struct status status = {};
	AUTO(draft_release) struct draft draft = {};
	struct capture_options capture = { .names = &names,
					   .status = &status,
					   .query.selector = &(struct selector){},
					   .reason = reason };
	AUTO(close_file) FILE *out = fdopen(worker->file, "w");
	int err = out ? confine() : -ENOMEM;

	if (!err)
		err = status_read(reader, &status);
	if (err)
		return err;
	capture.query.interval = exact_where_retained(interval, &status);
	err = view_take(&worker->work.view, capture, &draft);
	if (!err)
		err = snapshot_pack(&draft, out);
	if (err)
		return err;
	return ferror(out) || fflush(out) || lseek(worker->file, 0, SEEK_SET) ? negative_errno() :
										0;
}

static int take_view(struct worker *worker, struct perfpin_reader *reader)
{
	const struct handoff *message = &worker->work.message;
	const struct interval interval = { .from_ns = message->view.from_ns,
					   .to_ns = message->view.to_ns ?: FOREVER };

	if (interval.from_ns >= interval.to_ns)
		return -EINVAL;
	/* Only now is this process still allowed to open maps. */
	for_each_extra_store(store)
		reader_store(reader, store);
	perfpin_reader_history_since(reader, &(__u64){ 0 });
	return write_snapshot(worker, reader, interval, REASON_VIEW);
}

/* A burst samples one clock, and shows no more of a sample than the shared monitor would. */
static int configure_burst(const struct work *work, struct perfpin_config *config)
{
	const struct perfpin_config defaults = config_defaults();
	struct perfpin_event clock = defaults.events[0];

	if (config_has_perf_events(config) && config->events[0].kind == PERFPIN_EVENT_CLOCK)
		clock = config->events[0];
	else
		clock.exclude = config->events[0].exclude;
	clock.rate = (struct perfpin_rate){};
	clock.group = 0;
	memset(config->events, 0, sizeof(config->events));
	memset(config->counters, 0, sizeof(config->counters));
	config->events[0] = clock;
	config->rate = (struct perfpin_rate){ .frequency = work->message.burst.frequency };
	config->window_ns = BURST_WINDOW_NS;
	config->memory = config->unwind_kib = config->max_cgroups = config->net =
		config->kernel_scope = 0;
	config->later[PERFPIN_CONFIG_WAITS] = config->later[PERFPIN_CONFIG_WAIT_PERIOD] = 0;
	config->later[PERFPIN_CONFIG_GROWTH_PERIOD] = 0;
	config->later[PERFPIN_CONFIG_NO_EXITS] = 1;
	return view_scope(&work->view, config->cgroups);
}

/* Loads the tables and symbols of the binaries that start during the burst. */
static int keep_up_until(const struct monitor *monitor, struct perfpin_reader *reader, __u64 end_ns)
{
	AUTO(sync_state_close) struct sync_state sync_state = SYNC_STATE_INIT;
	AUTO(notices_close) struct notices notices = {};
	const struct perfpin_meta meta = *perfpin_reader_meta(reader);
	struct sync_scope scope = { .reader = reader };
	int err = monitor_open_sync(monitor, meta.cache, &sync_state);

	if (!err)
		err = notices_open(&notices, monitor->fds[OBJECT_NOTICES]);
	for (bool is_over = false; !err && !is_over;) {
		const __u64 now_ns = host_now_ns();
		__u64 synced_ns;

		is_over = now_ns >= end_ns;
		notices_read(&notices);
		if (TAKE(notices.pending, 0) & NOTICE_BINARY || is_over) {
			sync_run(&sync_state, &meta, &scope);
			scope.since_ns = now_ns;
		}
		synced_ns = host_now_ns();
		sleep_ns(MIN(BURST_SYNC_NS, end_ns - MIN(end_ns, synced_ns)));
	}
	return err;
}

/* A sync can be slow, so the end of a burst does not wait for one. */
static void *end_burst(void *context)
{
	struct burst *burst = context;

	for (__u64 now_ns; (now_ns = host_now_ns()) < burst->end_ns;)
		sleep_ns(burst->end_ns - now_ns);
	monitor_retire(&burst->monitor);
	while (burst->monitor.link_count)
		close_fd(&burst->monitor.links[--burst->monitor.link_count]);
	return NULL;
}

/* The burst is a monitor that is not pinned, so nothing of it outlives this process. */
static int take_burst(struct worker *worker, const struct perfpin_meta *shared)
{
	const struct request request = { .name = shared->name,
					 .cache = cache_choose(worker->work.request->cache,
							       shared->cache) };
	AUTO(close_reader) struct perfpin_reader *reader = NULL;
	struct perfpin_config config = shared->config;
	AUTO(burst_release) struct burst burst = {};
	pthread_t timer;
	int err = configure_burst(&worker->work, &config);

	monitor_init(&burst.monitor);
	/* What the operator left out of the shared monitor stays out. */
	worker->work.view.within = shared->config.cgroups;
	if (!err)
		err = lifecycle_start_unpinned(&request, &config,
					       &(struct sync_scope){ .running = true },
					       &burst.monitor);
	if (!err)
		err = monitor_read(&burst.monitor, request.cache, &reader);
	if (err)
		return err;
	burst.end_ns = burst.monitor.meta.started_ns + worker->work.message.burst.duration_ns;
	err = -pthread_create(&timer, NULL, end_burst, &burst);
	if (err)
		return err;
	err = keep_up_until(&burst.monitor, reader, burst.end_ns);
	pthread_join(timer, NULL);
	if (err)
		return err;
	return write_snapshot(worker, reader, (struct interval){ .to_ns = burst.end_ns },
			      REASON_BURST);
}

static int be_worker(void *context)
{
	struct worker *worker = context;
	const struct work *work = &worker->work;
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .root = work->request->root,
						  .name = work->message.name,
						  .cache = work->request->cache,
						  .flags = READ_WHOLE_STACKS };
	AUTO(close_reader) struct perfpin_reader *reader = NULL;
	int err;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) || getppid() != worker->parent)
		return -ECANCELED;
	/* Descriptor 0 is free, and a sync's children would close a file that got it. */
	if (open("/dev/null", O_RDONLY) < 0)
		return negative_errno();
	err = perfpin_reader_open(&opts, &reader);
	if (err)
		return err;
	if (work->message.operation == HANDOFF_VIEW)
		return take_view(worker, reader);
	/* The loader has logged the cause, whose errno would mean something else to the tenant. */
	err = take_burst(worker, perfpin_reader_meta(reader));
	return err && err != -EFBIG ? -EREMOTEIO : err;
}

int worker_start(const struct work *work, int file, pid_t *ret)
{
	struct worker worker = { .work = *work, .parent = getpid(), .file = file };

	return child_start(be_worker, &worker, file, ret);
}
