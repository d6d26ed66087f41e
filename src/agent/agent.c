// SPDX-License-Identifier: MIT
/* The main loop: notices in, upkeep and archive out. */
#include "agent/agent.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "agent/server.h"
#include "agent/watch.h"
#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "features/checks.h"

/* For what sends no notice: a silent CPU, a stopped monitor, a root that is yet to be made. */
#define TICK_MS 500

struct resident {
	const struct request *request;
	const struct agent_settings *settings;
	struct archive archive;
	struct server *server;
	struct watch *watches;
	struct dict refused; /* names that have had their warning */
	int signals;
	int changes; /* to the root */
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

static void resident_release(struct resident *resident)
{
	stop_server(&resident->server);
	while (resident->watches)
		watch_close(TAKE(resident->watches, resident->watches->next));
	archive_close(&resident->archive);
	dict_clear(&resident->refused, NULL);
	close_fd(&resident->signals);
	close_fd(&resident->changes);
	close_fd(&resident->epoll);
}

/* Does nothing the second time. A descriptor that is closed leaves by itself. */
static void listen_to(const struct resident *resident, int fd)
{
	epoll_ctl(resident->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN });
}

static bool is_watched(const struct resident *resident, const char *name)
{
	for (const struct watch *watch = resident->watches; watch; watch = watch->next)
		if (streq(watch->name, name))
			return true;
	return false;
}

static int adopt(struct resident *resident, const char *name)
{
	bool *refused = dict_get(&resident->refused, name, strlen(name), sizeof(bool), NULL);
	const struct agent_settings *settings = resident->settings;
	struct watch *watch;
	int err;

	if (!refused)
		return log_oom();
	log_set_quiet(*refused);
	err = watch_open(resident->request, name, &watch);
	log_set_quiet(false);
	*refused = err && err != -ENOENT;
	if (err)
		return *refused ? err : 0;
	watch_resume(watch, &resident->archive);
	watch->next = resident->watches;
	resident->watches = watch;
	log_info("looking after monitor '%s'", name);
	if ((settings->on_oom || settings->on_exit) && !watch->status.meta.layout.cgroups)
		log_warning("monitor '%s' has --max-cgroups 0, so it does not tell when a cgroup ends",
			    name);
	return 0;
}

static int adopt_new_monitors(struct resident *resident)
{
	char name[PERFPIN_NAME_SIZE] = "", events[4096];
	int err = 0;

	inotify_add_watch(resident->changes, pins_root(resident->request->root), IN_MOVE);
	while (read(resident->changes, events, sizeof(events)) > 0)
		;
	while (pins_next_name(resident->request->root, name) == 0)
		if (!is_watched(resident, name))
			err = adopt(resident, name) ?: err;
	return err;
}

/* What cannot wait comes first. With last, nothing is left for later. */
static void look_after(struct resident *resident, struct watch *watch, bool last)
{
	const struct agent_settings *settings = resident->settings;
	struct archive *archive = &resident->archive;
	bool archive_is_due = archive->path && watch_archive_is_due(watch, last);

	if (watch->notices.pending & (NOTICE_RING | NOTICE_WINDOW))
		server_wake_readers(resident->server);
	server_expect_symbols(resident->server, watch->notices.pending & NOTICE_BINARY);
	if (watch->notices.pending & NOTICE_CGROUP && incidents_save(watch, archive, settings))
		watch->notices.pending &= ~NOTICE_CGROUP;
	watch_keep_up(watch, archive_is_due);
	if (archive_is_due)
		watch_archive(watch, archive, last);
	watch->notices.pending &= NOTICE_BINARY | NOTICE_CGROUP;
}

/* Returns how many milliseconds can pass until the next round. */
static int run_round(struct resident *resident, bool last)
{
	__u64 wait_ns = TICK_MS * NSEC_PER_MSEC;
	bool owes_symbols = false;

	for (struct watch **link = &resident->watches, *watch; (watch = *link);) {
		const struct status *status = &watch->status;

		watch_refresh(watch);
		look_after(resident, watch, last || !status->meta.generation);
		if (!status->meta.generation) {
			log_info("monitor '%s' has stopped", watch->name);
			watch_close(TAKE(*link, watch->next));
			wait_ns = 0;
			continue;
		}
		listen_to(resident, notices_fd(&watch->notices));
		if (watch->notices.pending & NOTICE_BINARY) {
			owes_symbols = true;
			wait_ns = MIN(wait_ns, watch->binaries_due_ns -
						       MIN(watch->binaries_due_ns, status->now_ns));
		}
		link = &watch->next;
	}
	server_expect_symbols(resident->server, owes_symbols);
	if (resident->archive.path)
		archive_prune(&resident->archive);
	return (int)howmany(wait_ns, NSEC_PER_MSEC);
}

static int prepare(struct resident *resident)
{
	struct rlimit files;
	sigset_t signals;

	/* Blocked before there is a second thread. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Each monitor takes one for each CPU. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

	resident->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	resident->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	resident->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (resident->signals < 0 || resident->epoll < 0)
		return log_errno(negative_errno(), "cannot start the agent");
	listen_to(resident, resident->signals);
	listen_to(resident, resident->changes);
	return 0;
}

int agent_run(const struct request *request, const struct agent_settings *settings)
{
	AUTO(resident_release)
	struct resident resident = { request,	    settings,	   .archive.lock = -1,
				     .signals = -1, .changes = -1, .epoll = -1 };
	struct signalfd_siginfo signal;
	struct epoll_event event;
	int err;

	if (!settings->archive && (settings->on_oom || settings->on_exit ||
				   settings->archive_size || settings->archive_age_ns))
		return log_usage("there is nowhere to keep snapshots; add --archive DIR");
	err = check_host() ?: prepare(&resident) ?: archive_open(&resident.archive, settings);
	err = err ?: adopt_new_monitors(&resident);
	if (!err && settings->socket)
		err = server_start(request, settings->socket, &resident.server);
	if (err)
		return err;

	while (read(resident.signals, &signal, sizeof(signal)) < 0) {
		epoll_wait(resident.epoll, &event, 1, run_round(&resident, false));
		/* Lets notices gather: cgroups can end thousands of times a second. */
		sleep_ns(NSEC_PER_MSEC);
		adopt_new_monitors(&resident);
	}
	run_round(&resident, true);
	return 0;
}
