// SPDX-License-Identifier: MIT
#include "loader/lifecycle.h"

#include <fcntl.h>

#include <bpf/bpf.h>

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/host.h"
#include "base/log.h"
#include "features/checks.h"
#include "features/event_checks.h"
#include "loader/plan.h"
#include "loader/root.h"
#include "reader/programs.h"
#include "reader/reader.h"

#define POLL_NS		(5 * NSEC_PER_MSEC)
#define FREE_TIMEOUT_NS (5 * NSEC_PER_SEC)

/* The state of one command on a pinned monitor. The command holds the root's lock. */
struct session {
	struct root root;
	char home[PATH_MAX]; /* ROOT/NAME */
	char staging[PATH_MAX];
	struct monitor monitor;
};

/*
 * The kernel frees links, programs and maps some time after they are unpinned. Every program uses
 * the control map, so once that map has gone, the programs and their other maps have too.
 */
static void wait_until_freed(__u32 control_id)
{
	__u32 next;

	/* Listing maps needs CAP_SYS_ADMIN. Without it, do not wait. */
	for (__u64 waited = 0; waited < FREE_TIMEOUT_NS; waited += POLL_NS) {
		if (bpf_map_get_next_id(control_id - 1, &next) || next != control_id)
			return;
		sleep_ns(POLL_NS);
	}
}

/* Removes a monitor that has stopped, or never started. It may be of any version, or half made. */
static int clear_staging(const struct session *session)
{
	AUTO(monitor_release) struct monitor monitor;
	__u32 control_id;
	int err;

	monitor_init(&monitor);
	monitor_open(&monitor, session->staging);
	if (monitor.meta.generation)
		monitor_retire(&monitor);
	control_id = monitor.control.id;
	monitor_release(&monitor);

	err = remove_tree(session->staging);
	if (err)
		return log_errno(err, "cannot remove %s", session->staging);
	if (control_id)
		wait_until_freed(control_id);
	return 0;
}

static int no_such_monitor(const struct session *session, const struct request *request)
{
	return log_error(-ENOENT, "there is no monitor '%s' in %s; see 'perfpin list'",
			 request->name, session->root.path);
}

static int session_begin(struct session *session, const struct request *request, bool create)
{
	int err = root_lock(&session->root, request->root, create);

	if (err)
		return err == -ENOENT && !create ? no_such_monitor(session, request) : err;
	if (format_path(session->home, "%s/%s", session->root.path, request->name) ||
	    format_path(session->staging, "%s/" STAGING, session->root.work))
		return log_errno(-ENAMETOOLONG, "cannot use %s", session->root.path);
	return clear_staging(session);
}

static void session_init(struct session *session)
{
	session->root = ROOT_UNLOCKED;
	monitor_init(&session->monitor);
}

static void session_end(struct session *session)
{
	monitor_release(&session->monitor);
	root_unlock(&session->root);
}

static bool home_exists(const struct session *session)
{
	return faccessat(AT_FDCWD, session->home, F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) == 0;
}

/*
 * Opens the pinned monitor. If an upgrade of it was killed, this finishes or undoes that upgrade.
 */
static int open_running(struct session *session, const struct request *request,
			struct monitor *monitor)
{
	int err;

	if (!home_exists(session))
		return no_such_monitor(session, request);
	err = monitor_open(monitor, session->home);
	if (err == -EPROTO)
		return log_error(err,
				 "monitor '%s' is of another ABI version than %d; use the perfpin that started it, or run 'perfpin stop %s'",
				 request->name, PERFPIN_ABI_VERSION, request->name);
	if (err == -ENOENT || err == -EBADMSG)
		return log_error(err,
				 "%s is not a whole monitor; choose another name, or run 'perfpin stop %s'",
				 session->home, request->name);
	if (err)
		return log_error(err, "cannot open monitor '%s' (%s); run as root or as its owner",
				 request->name, strerror(-err));
	return monitor_tidy(monitor);
}

static void warn_of_surprises(const struct session *session)
{
	const struct perfpin_config *config = &session->monitor.meta.config;

	plan_warn_of_absent_cgroups(config);
	events_warn(config);
	if (config->readers != PERFPIN_NO_READERS)
		root_check_reachable(&session->root, config->readers);
}

static int advance_with_modules(struct monitor *monitor)
{
	int err = monitor_advance(monitor);

	if (!err)
		monitor_keep_up(monitor, monitor->meta.cache,
				&(struct sync_scope){ .modules = true });
	return err;
}

static int start_again(struct session *session, const struct request *request)
{
	AUTO(monitor_release) struct monitor running;
	const char *setting;
	int err;

	monitor_init(&running);
	err = open_running(session, request, &running);
	if (err)
		return err;
	setting = config_difference(&running.meta.config, &session->monitor.meta.config);
	if (setting)
		return log_error(-EEXIST,
				 "the name '%s' is in use by a monitor with another --%s; choose another name, or 'perfpin upgrade' or 'perfpin stop' that one",
				 request->name, setting);
	monitor_cache_symbols(&running, request->cache);
	return 0;
}

/* Builds the monitor in the staging directory, and then renames that to the monitor's name. */
static int start_in_staging(struct session *session)
{
	struct monitor *monitor = &session->monitor;
	int err;

	memcpy(monitor->directory, session->staging, sizeof(monitor->directory));
	err = monitor_pin(monitor);
	if (err)
		return err;
	err = advance_with_modules(monitor);
	if (err)
		return err;
	/* Until this rename no reader can see the monitor, and the next command would remove it. */
	if (renameat2(AT_FDCWD, session->staging, AT_FDCWD, session->home, RENAME_NOREPLACE))
		return log_errno(negative_errno(), "cannot create %s", session->home);
	return 0;
}

int lifecycle_start(const struct request *request)
{
	const struct perfpin_config config = request_config(request, config_defaults());
	AUTO(session_end) struct session session;
	struct monitor *monitor = &session.monitor;
	int err;

	session_init(&session);
	err = plan_new(request, &config, monitor);
	if (err)
		return err;
	err = session_begin(&session, request, true);
	if (err)
		return err;
	if (home_exists(&session))
		return start_again(&session, request);

	/*
	 * Load the tables first, so that the first samples have whole stacks. The binaries may be
	 * on a file system that does not answer, so other commands may run meanwhile.
	 */
	root_unlock(&session.root);
	monitor_cache_symbols(monitor, monitor->meta.cache);
	err = monitor_load(monitor);
	if (err)
		return err;
	monitor_keep_up(monitor, monitor->meta.cache, &(struct sync_scope){ .running = true });
	err = session_begin(&session, request, true);
	if (err)
		return err;
	if (home_exists(&session))
		return start_again(&session, request);

	err = start_in_staging(&session);
	if (err) {
		monitor_release(monitor);
		clear_staging(&session);
		return err;
	}
	warn_of_surprises(&session);
	return 0;
}

int lifecycle_start_unpinned(const struct request *request, const struct perfpin_config *config,
			     const struct sync_scope *scope, struct monitor *monitor)
{
	int err;

	err = plan_new(request, config, monitor);

	if (err)

		return err;
	err = monitor_load(monitor);
	if (err)
		return err;
	monitor_keep_up(monitor, monitor->meta.cache, scope);
	return advance_with_modules(monitor);
}

/*
 * Ends the session, and then loads tables and symbols. The binaries may be on a file system that
 * does not answer, and no other command should wait for that.
 */
static int end_session_and_sync(struct session *session, const char *cache,
				const struct sync_scope *scope)
{
	AUTO(sync_state_close) struct sync_state sync_state = SYNC_STATE_INIT;
	const struct perfpin_meta meta = session->monitor.meta;
	int err = monitor_open_sync(&session->monitor, cache, &sync_state);

	session_end(session);
	session_init(session);
	if (!err)
		sync_run(&sync_state, &meta, scope);
	return err;
}

static int begin_upgrade(struct session *session, const struct request *request)
{
	struct monitor *monitor = &session->monitor;
	struct perfpin_config config;
	int err = session_begin(session, request, false);

	if (err)
		return err;
	err = open_running(session, request, monitor);
	if (err)
		return err;
	/*
	 * A file describes the whole monitor, so a key that was taken out goes back to its default.
	 */
	config = request_config(request, request->file ? config_defaults() : monitor->meta.config);
	return plan_upgrade(request, &config, monitor);
}

int lifecycle_upgrade(const struct request *request)
{
	const struct sync_scope running = { .running = true };
	AUTO(session_end) struct session session;
	struct monitor *monitor = &session.monitor;
	bool had_synced_files;
	int err;

	/* Load the tables of the new scope first. The second attempt logs whatever is wrong. */
	session_init(&session);
	log_set_quiet(true);
	err = begin_upgrade(&session, request);
	log_set_quiet(false);
	if (!err)
		end_session_and_sync(&session, request->cache, &running);
	session_end(&session);

	session_init(&session);
	err = begin_upgrade(&session, request);
	if (err)
		return err;
	had_synced_files = monitor->fds[OBJECT_SYNCED_FILES] >= 0;
	monitor_cache_symbols(monitor, monitor->meta.cache);
	err = monitor_load(monitor);
	if (err)
		return err;
	err = advance_with_modules(monitor);
	if (err)
		return err;
	warn_of_surprises(&session);
	return had_synced_files ? 0 : end_session_and_sync(&session, request->cache, &running);
}

/* Finds the selected, online CPUs that have had no heartbeat and no sample since since_ns. */
static void find_silent_cpus(const struct monitor *monitor, struct perfpin_reader *reader,
			     __u64 since_ns, struct perfpin_cpus *silent)
{
	struct perfpin_cpus online;
	__u32 bank = 0;

	*silent = (struct perfpin_cpus){};
	if (cpus_read("online", &online))
		online = monitor->banks;
	for_each_cpu(cpu, &monitor->banks) {
		const struct perfpin_bank *state = perfpin_reader_bank(reader, bank++);

		if (cpus_has(&online, cpu) && cpus_selects(&monitor->meta.config.cpus, cpu) &&
		    (!state ||
		     MAX(state->health.heartbeat_ns, state->health.sampled_ns) < since_ns))
			cpus_add(silent, cpu);
	}
}

/*
 * Waits for a heartbeat after began_ns. An earlier one proves nothing, because the CPU may have
 * been offline since.
 */
static void wait_for_heartbeats(const struct monitor *monitor, struct perfpin_reader *reader,
				__u64 began_ns, struct perfpin_cpus *silent)
{
	do {
		sleep_ns(POLL_NS);
		find_silent_cpus(monitor, reader, began_ns, silent);
	} while (cpus_count(silent) && host_now_ns() < began_ns + PERFPIN_SILENCE_NS);
}

/* Starts a new generation on all CPUs, so that a CPU that was only slow counts nothing twice. */
static int reopen_events(struct monitor *monitor)
{
	const __u64 version = programs_version(&monitor->meta);
	int err;

	/* A new generation gets this binary's programs. Only `upgrade` may go back a version. */
	if (version > PROGRAMS_VERSION)
		return log_error(-EPROTO,
				 "monitor '%s' needs its events reopened, but runs newer programs (version %llu) than this perfpin has (%d); run the newer perfpin's 'sync', or go back with 'perfpin upgrade %s'",
				 monitor->meta.name, version, PROGRAMS_VERSION, monitor->meta.name);

	err = check_host();

	if (err)

		return err;
	err = check_accounting(&monitor->meta.config);
	if (err)
		return err;
	err = monitor_load(monitor);
	if (err)
		return err;
	return monitor_advance(monitor);
}

/* Begins a session on the running monitor, and opens that as a reader too. */
static int begin_reading(struct session *session, const struct request *request,
			 struct perfpin_reader **ret)
{
	int err = session_begin(session, request, false);

	if (err)
		return err;
	err = open_running(session, request, &session->monitor);
	if (err)
		return err;
	return monitor_read(&session->monitor, request->cache, ret);
}

int lifecycle_sync(const struct request *request)
{
	AUTO(session_end) struct session session;
	struct monitor *monitor = &session.monitor;
	AUTO(close_reader) struct perfpin_reader *reader = NULL;
	__u64 began_ns = host_now_ns();
	struct perfpin_cpus silent;
	char path[PATH_MAX];
	bool recreated;
	int err;

	session_init(&session);
	err = begin_reading(&session, request, &reader);
	if (err)
		return err;
	monitor_cache_symbols(monitor, request->cache);
	err = end_session_and_sync(&session, request->cache,
				   &(struct sync_scope){ .running = true,
							 .modules = true,
							 .reader = reader,
							 .symbols = request->symbols });
	if (err)
		return err;

	/* The monitor may have been upgraded or replaced meanwhile. */
	perfpin_reader_close(TAKE_PTR(reader));
	err = begin_reading(&session, request, &reader);
	if (err)
		return err;
	monitor_finish_stacks(monitor);
	wait_for_heartbeats(monitor, reader, began_ns, &silent);
	recreated = scope_find_recreated(&monitor->meta, path);
	if (!cpus_count(&silent) && !recreated)
		return 0;

	err = reopen_events(monitor);
	if (err)
		return err;
	if (cpus_count(&silent))
		log_info("reopened the events of CPU %s", cpus_format(&silent).text);
	if (recreated)
		log_info("reopened the events of cgroup %s", path);
	return 0;
}

/* The root may be shared with other tools, whose directories are not ours to remove. */
static int check_is_monitor(const struct session *session, const struct request *request)
{
	AUTO(monitor_release) struct monitor monitor;
	char control[PATH_MAX];
	int err;

	if (!home_exists(session))
		return no_such_monitor(session, request);
	monitor_init(&monitor);
	err = monitor_open(&monitor, session->home);
	if (err == -EACCES || err == -EPERM)
		return log_error(err,
				 "not allowed to stop monitor '%s'; run as root or as its owner",
				 request->name);
	if (!err || err == -EPROTO ||
	    (!format_path(control, "%s/private/control", session->home) && !access(control, F_OK)))
		return 0;
	return log_error(err, "%s is not a perfpin monitor; if you are sure, remove it with rm -r",
			 session->home);
}

int lifecycle_stop(const struct request *request)
{
	AUTO(session_end) struct session session;
	int err;

	session_init(&session);
	err = session_begin(&session, request, false);
	if (err)
		return err;
	err = check_is_monitor(&session, request);
	if (err)
		return err;
	if (rename(session.home, session.staging))
		return log_errno(negative_errno(), "cannot stop monitor '%s'", request->name);
	return clear_staging(&session);
}
