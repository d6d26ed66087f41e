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
#include "features/checks.h"
#include "features/event_checks.h"
#include "loader/plan.h"
#include "loader/workload.h"
#include "model/backlog.h"
#include "sync/notices.h"

#define WINDOW_NS NSEC_PER_SEC
#define POLL_NS	  (100 * NSEC_PER_MSEC)

#define SIGNALLED_STATUS(signal) (128 + (signal))

struct recording {
	const struct options *options;
	struct workload workload;
	struct monitor monitor;
	struct source source;
	struct profiles profiles;
	struct perfpin_cursor *cursor; /* for a format that wants single samples */
	struct backlog backlog;
	struct notices notices;
	struct sync_state sync_state;
	__u64 scanned_ns;
	__u64 collected_ns; /* earlier windows are in the profile */
	sigset_t signals;
	unsigned int interrupts;
	int exit_status;
};

static void recording_release(struct recording *recording)
{
	backlog_drain(&recording->backlog, NULL, NULL);
	notices_close(&recording->notices);
	sync_state_close(&recording->sync_state);
	profiles_release(&recording->profiles);
	close_cursor(&recording->cursor);
	source_close(&recording->source);
	monitor_release(&recording->monitor);
	workload_release(&recording->workload);
}

/* Unlike kill(), this does not take a thread's id for a process's. */
static bool process_exists(__u32 pid)
{
	return syscall(SYS_tgkill, pid, pid, 0) == 0 || errno == EPERM;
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
	if (config->events[1].name[0] && !options->format->holds_many)
		return log_usage("%s holds one event; record one, or give -f text",
				 options->format->name);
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

static int start_reading(struct recording *recording)
{
	const struct options *options = recording->options;
	struct source *source = &recording->source;
	int err = monitor_read(&recording->monitor, options->request.cache, &source->reader);

	if (err)
		return err;
	err = source_refresh(source);
	if (err)
		return err;
	err = profiles_init(&recording->profiles, &recording->monitor.meta, &options->report);
	if (err)
		return err;
	recording->profiles.adding_singles =
		options->report.keeps_entries || grouping_has_tid(&options->report.grouping);
	if (recording->profiles.adding_singles &&
	    perfpin_cursor_open(source->reader, 0, &recording->cursor))
		return log_oom();
	return profiles_use(&recording->profiles, source->reader, &source->status,
			    &(struct resolved_query){ .selector = &options->selector });
}

static void keep_up(struct recording *recording)
{
	const struct sync_scope scope = { .reader = recording->source.reader,
					  .since_ns = TAKE(recording->scanned_ns, host_now_ns()) };

	sync_run(&recording->sync_state, &recording->monitor.meta, &scope);
}

static int collect_entry(const struct perfpin_entry *entry, void *context)
{
	struct recording *recording = context;

	return entry->lost || backlog_keep(&recording->backlog, entry,
					   recording->profiles.counters) ?
		       0 :
		       profiles_add_entry(entry, &recording->profiles);
}

/* Reading windows as they close lets a recording outlast what its rings can hold. */
static int collect(struct recording *recording, __u64 until_ns)
{
	const struct interval closed = { .from_ns = TAKE(recording->collected_ns, until_ns),
					 .to_ns = until_ns };
	int err = 0;

	if (recording->cursor)
		err = perfpin_cursor_read(recording->cursor, collect_entry, recording);
	else if (closed.from_ns < closed.to_ns)
		err = perfpin_reader_counts(recording->source.reader, closed.from_ns, closed.to_ns,
					    collect_entry, recording);
	if (!err && until_ns == FOREVER)
		err = backlog_drain(&recording->backlog, profiles_add_entry, &recording->profiles);
	return err ? log_errno(err, "cannot read the recording") : 0;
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
		if (!err && !info.si_signo)
			err = collect(recording, rounddown(now_ns, meta->config.window_ns));
	}
	return err;
}

static int finish(struct recording *recording, struct replacement *output)
{
	const struct status *status = &recording->source.status;
	__u64 kept = 0;
	int err;

	monitor_retire(&recording->monitor);
	err = source_refresh(&recording->source);
	if (err)
		return err;
	err = collect(recording, FOREVER);
	if (err)
		return err;
	for_each_row(profile, recording->profiles.of)
		kept += profile->root.total.samples + profile->idle_samples +
			profile->filtered_samples;
	if (kept < status->total.stored)
		log_warning("%llu of %llu samples were overwritten before they were read; raise --memory",
			    status->total.stored - kept, status->total.stored);
	err = profiles_cover(&recording->profiles, status,
			     (struct interval){ .from_ns = 0, .to_ns = FOREVER },
			     status->meta.started_ns);
	if (err)
		return err;
	profiles_finish(&recording->profiles, status);
	return output_profile(recording->options, output, &recording->profiles);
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
