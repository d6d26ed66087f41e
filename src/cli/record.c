// SPDX-License-Identifier: MIT
/*
 * `perfpin record` runs a monitor that is not pinned, so that not even SIGKILL leaves it running.
 */
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/host.h"
#include "cli/cli.h"
#include "config/filter.h"
#include "config/stores.h"
#include "features/checks.h"
#include "features/event_checks.h"
#include "loader/plan.h"
#include "loader/workload.h"
#include "model/collector.h"
#include "sync/notices.h"

#define WINDOW_NS NSEC_PER_SEC
#define POLL_NS	  (100 * NSEC_PER_MSEC)

#define SIGNALLED_STATUS(signal) (128 + (signal))

struct recording {
	const struct options *options;
	struct workload workload;
	struct monitor monitor;
	struct collector collectors[STORES]; /* one for each store that is recorded */
	size_t collector_count;
	struct notices notices;
	struct sync_state sync_state;
	__u64 scanned_ns;
	sigset_t signals;
	unsigned int interrupts;
	int exit_status;
};

static void recording_release(struct recording *recording)
{
	notices_close(&recording->notices);
	sync_state_close(&recording->sync_state);
	for_each_row(collector, recording->collectors)
		collector_release(collector);
	monitor_release(&recording->monitor);
	workload_release(&recording->workload);
}

/* Unlike kill(), this does not take a thread's id for a process's. */
static bool process_exists(__u32 pid)
{
	return syscall(SYS_tgkill, pid, pid, 0) == 0 || errno == EPERM;
}

/* Exits make no profile. */
static bool makes_profile(const struct perfpin_config *config, enum perfpin_store store)
{
	if (store == PERFPIN_STORE_SAMPLES)
		return config_has_perf_events(config);
	return store != PERFPIN_STORE_EXITS && store_is_wanted(config, store);
}

static int choose_events(const struct options *options, struct perfpin_config *config)
{
	size_t events = config->events[1].name[0] != '\0';

	if (options->report.wall)
		config->later[PERFPIN_CONFIG_WAITS] = 1;
	for (int store = 0; store < STORES; store++)
		events += makes_profile(config, store);
	if (options->report.wall && config->counters->name[0])
		return log_usage("wall time has no counters; leave them out, or leave out --wall");
	if (options->report.wall && (events != 2 || config->events->kind != PERFPIN_EVENT_CLOCK ||
				     !config_has_perf_events(config)))
		return log_usage(
			"--wall records a clock and off-cpu, and nothing else; leave out -e");
	if (!options->report.wall && events > 1 && !options->format->holds_many)
		return log_usage("%s holds one event; record one, or give -f text",
				 options->format->name);
	return 0;
}

static int choose_target(const struct options *options, struct perfpin_config *config)
{
	const struct selector *selector = &options->selector;

	if (options->command && (selector->pid_count || config->cgroups[0] || options->duration_ns))
		return log_usage(
			"a command is recorded whole; give it without --pid, --cgroup and --duration");
	if (!options->command && !selector->pid_count && !config->cgroups[0])
		return log_usage("nothing to record; give -- COMMAND, --pid PID or --cgroup PATH");
	if (config->readers != PERFPIN_NO_READERS)
		return log_usage(
			"nobody else can read a recording; use 'perfpin start' with --readers");
	if (config->net || config->max_cgroups)
		return log_usage(
			"a recording has no accounts; use 'perfpin start' and 'perfpin stat'");
	if (selector->pid_count > 1)
		return log_usage("only one --pid can be recorded; select a cgroup instead");
	if (!selector->pid_count)
		return 0;
	if (!process_exists(selector->pids[0]))
		return log_error(-ESRCH,
				 "there is no process %u; check the pid, and for one thread add --filter 'tid == N'",
				 selector->pids[0]);
	return filter_add_pid(config, selector->pids[0]);
}

static int start_monitor(struct recording *recording, struct perfpin_config *config)
{
	const struct options *options = recording->options;
	const struct sync_scope scope = { .running = !options->command,
					  .command = options->command ? options->command[0] : NULL,
					  .pid = options->selector.pid_count ?
							 options->selector.pids[0] :
							 0 };
	int err = check_host();

	plan_warn_of_absent_cgroups(config);
	if (err)
		return err;

	if (options->command) {
		err = workload_prepare(&recording->workload);
		if (err)
			return err;
		err = config_add_cgroup(config, recording->workload.directory);
		if (err)
			return err;
	}
	err = lifecycle_start_unpinned(&options->request, config, &scope, &recording->monitor);
	if (err)
		return err;
	err = monitor_open_sync(&recording->monitor, options->request.cache,
				&recording->sync_state);
	if (err)
		return err;
	err = notices_open(&recording->notices, recording->monitor.fds[OBJECT_NOTICES]);
	if (err)
		return err;
	events_warn(config);
	return 0;
}

static int add_collector(struct recording *recording, enum perfpin_store store)
{
	struct collector *collector = &recording->collectors[recording->collector_count++];
	const struct options *options = recording->options;
	int err = monitor_read(&recording->monitor, options->request.cache,
			       &collector->source.reader);

	if (err)
		return err;
	collector->selector = options->selector;
	collector->selector.event = store_types[store].event;
	if (options->report.wall)
		collector->profiles = recording->collectors->profiles;
	return collector_begin(collector, &options->report);
}

static int start_reading(struct recording *recording)
{
	int err = 0;

	for (int store = 0; !err && store < STORES; store++)
		if (makes_profile(&recording->monitor.meta.config, store))
			err = add_collector(recording, store);
	return err;
}

static void keep_up(struct recording *recording)
{
	const struct sync_scope scope = { .reader = source_whole(&recording->collectors->source),
					  .since_ns = TAKE(recording->scanned_ns, host_now_ns()) };

	sync_run(&recording->sync_state, &recording->monitor.meta, &scope);
}

/* Collects the rest of either the waits or the other stores. */
static int collect_rest(struct recording *recording, bool waits)
{
	int err = 0;

	for (size_t i = 0; !err && i < recording->collector_count; i++)
		if ((recording->collectors[i].source.status.store == PERFPIN_STORE_WAITS) == waits)
			err = collector_collect(&recording->collectors[i], FOREVER);
	return err;
}

/* Forwards a signal, unless the terminal has sent it to the command too. The third one kills it. */
static void pass_on(struct recording *recording, const siginfo_t *info)
{
	struct sigaction inherited;
	int signal = info->si_signo;

	/* A shell starts a background job with SIGINT ignored, and so would the command be. */
	if (sigaction(signal, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN)
		signal = signal == SIGINT && info->si_code != SI_KERNEL ? SIGTERM : 0;
	if (signal && recording->interrupts++ > 1)
		kill(recording->workload.pid, SIGKILL);
	else if (signal && info->si_code != SI_KERNEL)
		kill(recording->workload.pid, signal);
}

static bool command_has_ended(struct recording *recording, const siginfo_t *info)
{
	int status;

	if (info->si_signo && info->si_signo != SIGCHLD)
		pass_on(recording, info);
	if (waitpid(recording->workload.pid, &status, WNOHANG) <= 0)
		return false;
	recording->exit_status =
		WIFSIGNALED(status) ? SIGNALLED_STATUS(WTERMSIG(status)) : WEXITSTATUS(status);
	return true;
}

static bool target_has_ended(const struct recording *recording, const siginfo_t *info)
{
	const struct selector *selector = &recording->options->selector;

	return (info->si_signo && info->si_signo != SIGCHLD) ||
	       (selector->pid_count && !process_exists(selector->pids[0]));
}

static int wait_for_end(struct recording *recording)
{
	const struct perfpin_meta *meta = &recording->monitor.meta;
	AUTO(close_fd) int signals = signalfd(-1, &recording->signals, SFD_CLOEXEC);
	struct pollfd polled[] = { { .fd = signals, .events = POLLIN },
				   { .fd = notices_fd(&recording->notices), .events = POLLIN } };
	__u64 duration_ns = recording->options->duration_ns;
	__u64 deadline_ns = duration_ns ? meta->started_ns + duration_ns : FOREVER, now_ns;
	int err = 0;

	while ((now_ns = host_now_ns()) < deadline_ns) {
		const struct timespec timeout = { .tv_nsec = (long)MIN(POLL_NS,
								       deadline_ns - now_ns) };
		siginfo_t info = {};

		ppoll(polled, ARRAY_SIZE(polled), &timeout, NULL);
		notices_read(&recording->notices);
		if (TAKE(recording->notices.pending, 0) & (NOTICE_BINARY | NOTICE_WINDOW))
			keep_up(recording);
		sigtimedwait(&recording->signals, &info, &(struct timespec){});
		if (recording->options->command ? command_has_ended(recording, &info) :
						  target_has_ended(recording, &info))
			break;
		/* now_ns was read before the wait, so all samples up to it are stored by now. */
		for (size_t i = 0; !err && !info.si_signo && i < recording->collector_count; i++)
			err = collector_collect(&recording->collectors[i],
						rounddown(now_ns, meta->config.window_ns));
	}
	return err;
}

static int finish(struct recording *recording, struct replacement *output)
{
	const struct profiles *all[STORES];
	size_t count = 0;
	/* Only a running monitor can tell the waits that have not ended. */
	int err = collect_rest(recording, true);

	monitor_retire(&recording->monitor);
	if (err)
		return err;
	err = collect_rest(recording, false);
	for (size_t i = 0; !err && i < recording->collector_count; i++) {
		struct collector *collector = &recording->collectors[i];

		err = collector_finish(collector);
		if (collector->profiles == &collector->own)
			all[count++] = &collector->own;
	}
	if (err)
		return err;
	return output_profiles(recording->options, output, all, count);
}

int cmd_record(const struct options *options)
{
	AUTO(recording_release)
	struct recording recording = { .options = options, .sync_state = SYNC_STATE_INIT };
	AUTO(replacement_discard) struct replacement output = {};
	const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD };
	struct perfpin_config config = config_defaults();
	struct rlimit files;
	sigset_t mask;
	int err;

	monitor_init(&recording.monitor);
	config.window_ns = WINDOW_NS;
	config.max_cgroups = 0;
	config.later[PERFPIN_CONFIG_NO_EXITS] = 1;
	config = request_config(&options->request, config);
	err = choose_target(options, &config);
	if (err)
		return err;
	err = choose_events(options, &config);
	if (err)
		return err;

	/* Block the signals before creating anything that must be cleaned up. */
	sigemptyset(&recording.signals);
	for_each_row(signal, handled)
		sigaddset(&recording.signals, *signal);
	sigprocmask(SIG_BLOCK, &recording.signals, &mask);
	/* If it were ignored, the kernel would discard the command's exit status. */
	signal(SIGCHLD, SIG_DFL);
	/* Raise the limit, because the BPF links of every CPU stay open. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ .rlim_cur = files.rlim_max, .rlim_max = files.rlim_max });

	err = output_open(options, &output);
	if (err)
		return err;
	err = start_monitor(&recording, &config);
	if (err)
		return err;
	err = start_reading(&recording);
	if (err)
		return err;
	if (options->command)
		err = workload_start(&recording.workload, options->command, &mask, &files);
	if (!err)
		err = wait_for_end(&recording);
	/* Do this before writing, because SIGPIPE would end this process without its cleanup. */
	workload_release(&recording.workload);
	if (err)
		return err;
	err = finish(&recording, &output);
	return err ? err : recording.exit_status;
}
