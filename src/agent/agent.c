// SPDX-License-Identifier: MIT
/* The agent's main loop: it reads notices, syncs monitors and writes the archive. */
#include "agent/agent.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "agent/server.h"
#include "agent/tenant_server.h"
#include "agent/watch.h"
#include "base/child.h"
#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "features/checks.h"

/* How often to check what sends no notice: silent CPUs, stopped monitors and a missing root. */
#define TICK_MS 500

struct agent {
	const struct request *request;
	const struct agent_settings *settings;
	struct archive archive;
	struct server *server;
	pid_t tenant_server; /* or 0 */
	struct watch *watches;
	struct dict refused; /* monitors that could not be watched, and were logged once */
	int signals;
	int changes; /* inotify, on the root directory */
	int epoll;
};

int agent_parse_incidents(struct agent_settings *settings, const char *list)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		length = strcspn(list, ", ");
		if (word_is(list, length, "oom"))
			settings->on_oom = true;
		else if (word_is(list, length, "exit"))
			settings->on_exit = true;
		else
			return log_usage("cannot take a snapshot on '%.*s'; give any of oom,exit",
					 (int)length, list);
	}
	return 0;
}

static void agent_release(struct agent *agent)
{
	tenant_server_stop(&agent->tenant_server);
	stop_server(&agent->server);
	while (agent->watches)
		watch_close(TAKE(agent->watches, agent->watches->next));
	archive_close(&agent->archive);
	dict_clear(&agent->refused, NULL);
	close_fd(&agent->signals);
	close_fd(&agent->changes);
	close_fd(&agent->epoll);
}

/* Adding a descriptor twice is harmless, and epoll drops it when it is closed. */
static void listen_to(const struct agent *agent, int fd)
{
	epoll_ctl(agent->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static bool is_watched(const struct agent *agent, const char *name)
{
	for (const struct watch *watch = agent->watches; watch; watch = watch->next)
		if (streq(watch->name, name))
			return true;
	return false;
}

static int adopt(struct agent *agent, const char *name)
{
	bool *refused = dict_get(&agent->refused, name, strlen(name), sizeof(bool), NULL);
	const struct agent_settings *settings = agent->settings;
	struct watch *watch;
	int err;

	if (!refused)
		return log_oom();
	log_set_quiet(*refused);
	err = watch_open(agent->request, name, &watch);
	log_set_quiet(false);
	*refused = err && err != -ENOENT;
	if (err)
		return *refused ? err : 0;
	watch_resume(watch, &agent->archive);
	watch->next = agent->watches;
	agent->watches = watch;
	log_info("looking after monitor '%s'", name);
	if ((settings->on_oom || settings->on_exit) && !watch->status.meta.layout.cgroups)
		log_warning("monitor '%s' has --max-cgroups 0, so it does not tell when a cgroup ends",
			    name);
	return 0;
}

static int adopt_new_monitors(struct agent *agent)
{
	char name[PERFPIN_NAME_SIZE] = "", events[4096];
	int last_err = 0;

	inotify_add_watch(agent->changes, pins_root(agent->request->root), IN_MOVE);
	while (read(agent->changes, events, sizeof(events)) > 0)
		;
	while (pins_next_name(agent->request->root, name) == 0) {
		int err = is_watched(agent, name) ? 0 : adopt(agent, name);

		if (err)
			last_err = err;
	}
	return last_err;
}

/* Does the most urgent work first. In the last iteration it postpones nothing. */
static void handle_notices(struct agent *agent, struct watch *watch, bool last)
{
	const struct agent_settings *settings = agent->settings;
	struct archive *archive = &agent->archive;
	bool archive_is_due = archive->path && watch_archive_is_due(watch, last);

	if (watch->notices.pending & (NOTICE_RING | NOTICE_WINDOW))
		server_wake_readers(agent->server);
	server_expect_symbols(agent->server, watch->notices.pending & NOTICE_BINARY);
	if (watch->notices.pending & NOTICE_CGROUP && incidents_save(watch, archive, settings))
		watch->notices.pending &= ~NOTICE_CGROUP;
	watch_keep_up(watch, archive_is_due);
	if (archive_is_due)
		watch_archive(watch, archive, last);
	watch->notices.pending &= NOTICE_BINARY | NOTICE_CGROUP;
}

/* Returns how many milliseconds can pass until the next iteration. */
static int run_iteration(struct agent *agent, bool last)
{
	__u64 wait_ns = TICK_MS * NSEC_PER_MSEC;
	bool owes_symbols = false;

	for (struct watch **link = &agent->watches, *watch; (watch = *link);) {
		const struct status *status = &watch->status;

		watch_refresh(watch);
		handle_notices(agent, watch, last || !status->meta.generation);
		if (!status->meta.generation) {
			log_info("monitor '%s' has stopped", watch->name);
			watch_close(TAKE(*link, watch->next));
			wait_ns = 0;
			continue;
		}
		listen_to(agent, notices_fd(&watch->notices));
		if (watch->notices.pending & NOTICE_BINARY) {
			owes_symbols = true;
			wait_ns = MIN(wait_ns, watch->binaries_due_ns -
						       MIN(watch->binaries_due_ns, status->now_ns));
		}
		link = &watch->next;
	}
	server_expect_symbols(agent->server, owes_symbols);
	if (agent->archive.path)
		archive_prune(&agent->archive);
	return (int)howmany(wait_ns, NSEC_PER_MSEC);
}

static int prepare(struct agent *agent)
{
	struct rlimit files;
	sigset_t signals;

	/* Block these before the server thread starts, so that it inherits the mask. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Each monitor needs a descriptor for each CPU. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ .rlim_cur = files.rlim_max, .rlim_max = files.rlim_max });

	agent->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	agent->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	agent->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (agent->signals < 0 || agent->epoll < 0)
		return log_errno(negative_errno(), "cannot start the agent");
	listen_to(agent, agent->signals);
	listen_to(agent, agent->changes);
	return 0;
}

int agent_run(const struct request *request, const struct agent_settings *settings)
{
	AUTO(agent_release)
	struct agent agent = {
		.request = request,
		.settings = settings,
		.archive.lock = -1,
		.signals = -1,
		.changes = -1,
		.epoll = -1,
	};
	struct signalfd_siginfo signal;
	struct epoll_event event;
	int err;

	if (!settings->archive && (settings->on_oom || settings->on_exit ||
				   settings->archive_size || settings->archive_age_ns))
		return log_usage("there is nowhere to keep snapshots; add --archive DIR");
	err = check_host();
	if (err)
		return err;
	err = prepare(&agent);
	if (err)
		return err;
	/* Start it before the locks and the maps are open, so that it inherits none. */
	if (settings->tenants) {
		err = tenant_server_start(request, settings->tenants, &agent.tenant_server);
		if (err)
			return err;
	}
	err = archive_open(&agent.archive, settings);
	if (err)
		return err;
	err = adopt_new_monitors(&agent);
	if (err)
		return err;
	if (settings->socket) {
		err = server_start(request, settings->socket, &agent.server);
		if (err)
			return err;
	}

	while (read(agent.signals, &signal, sizeof(signal)) < 0) {
		if (agent.tenant_server && child_has_ended(agent.tenant_server)) {
			err = log_error(-ECHILD,
					"the server for tenants has ended; start the agent again");
			break;
		}
		epoll_wait(agent.epoll, &event, 1, run_iteration(&agent, false));
		/* Let notices accumulate: cgroups can end thousands of times a second. */
		sleep_ns(NSEC_PER_MSEC);
		adopt_new_monitors(&agent);
	}
	run_iteration(&agent, true);
	return err;
}
