// SPDX-License-Identifier: MIT
#include "agent/watch.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "reader/reader.h"

/* When new binaries keep appearing, syncing them takes at most 1/N of the agent's time. */
#define SYNC_TIME_DIVISOR 10
#define SYNC_RETRY_NS	  (10 * NSEC_PER_SEC)
/* How often to sync what sends no notice: modules, growing perf maps, and which tables are in use. */
#define ROUTINE_NS (5 * NSEC_PER_SEC)
#define THREADS_NS (60 * NSEC_PER_SEC) /* between lists of threads, which cost more */

DEFINE_RELEASE(close_watch, struct watch *, watch_close)

/* A perf buffer stops for good when its CPU goes offline. The next generation needs a new one. */
static int rebuild_buffers(struct watch *watch)
{
	watch->buffered_cpus = watch->status.online;
	watch->buffered_generation = watch->status.meta.generation;
	watch->notices.pending |= NOTICE_BINARY | NOTICE_CGROUP;
	return notices_open(&watch->notices, watch->notices_map);
}

/* A monitor of release 78fa68b gets its map of synced files with a new generation. */
static void reopen_sync_state(struct watch *watch)
{
	AUTO(sync_state_close) struct sync_state fresh = SYNC_STATE_INIT;
	AUTO(monitor_release) struct monitor monitor;
	char directory[PATH_MAX];

	monitor_init(&monitor);
	if (format_path(directory, "%s/%s", pins_root(watch->request.root), watch->name) ||
	    monitor_open(&monitor, directory) ||
	    monitor.meta.started_ns != watch->status.meta.started_ns ||
	    monitor_open_sync(&monitor, watch->request.cache, &fresh))
		return;
	fresh = TAKE(watch->sync_state, fresh);
}

int watch_refresh(struct watch *watch)
{
	const struct status *status = &watch->status;
	struct status fresh;

	notices_read(&watch->notices);
	if (status_read(watch->names.reader, &fresh))
		return log_oom();
	status_release(&watch->status);
	watch->status = fresh;
	if (!status->meta.generation ||
	    (status->meta.generation == watch->buffered_generation &&
	     memcmp(&status->online, &watch->buffered_cpus, sizeof(status->online)) == 0))
		return 0;
	if (!watch->sync_state.synced_files.base)
		reopen_sync_state(watch);
	return rebuild_buffers(watch);
}

static int open_monitor(struct watch *watch, const char *directory)
{
	AUTO(monitor_release) struct monitor monitor;
	char private[PATH_MAX];
	int err;

	monitor_init(&monitor);
	err = monitor_open(&monitor, directory);
	if (err == -EACCES || err == -EPERM)
		return log_error(err,
				 "not allowed to look after monitor '%s'; run as root or as its owner",
				 watch->name);
	if (err || format_path(private, "%s/private", directory))
		return -ENOENT;
	watch->lock = open(private, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (watch->lock < 0)
		return errno == ENOENT ? -ENOENT :
					 log_errno(negative_errno(), "cannot open %s", private);
	/* Only one agent can receive a monitor's notices. */
	if (flock(watch->lock, LOCK_EX | LOCK_NB))
		return log_error(-EBUSY,
				 "another agent looks after monitor '%s'; stop that one first",
				 watch->name);
	/* No other private map is kept, since `stop` waits for those to be freed. */
	watch->notices_map = TAKE_FD(monitor.fds[OBJECT_NOTICES]);
	err = monitor_open_sync(&monitor, watch->request.cache, &watch->sync_state);
	if (err)
		return err;
	err = monitor_read(&monitor, watch->request.cache, &watch->names.reader);
	if (err)
		return err;
	return reader_set_directory(watch->names.reader, directory) ? log_oom() : 0;
}

int watch_open(const struct request *request, const char *name, struct watch **ret)
{
	AUTO(close_watch) struct watch *watch = calloc(1, sizeof(*watch));
	char directory[PATH_MAX];
	int err;

	if (!watch)
		return log_oom();
	*watch = (struct watch){ .request = *request,
				 .lock = -1,
				 .notices_map = -1,
				 .sync_state = SYNC_STATE_INIT,
				 .names.symbol_options.cache_only = true };
	snprintf(watch->name, sizeof(watch->name), "%s", name);
	watch->request.name = watch->name;
	if (format_path(directory, "%s/%s", pins_root(request->root), name))
		return -ENOENT;
	err = open_monitor(watch, directory);
	if (err)
		return err;
	err = watch_refresh(watch);
	if (err)
		return err;
	*ret = TAKE_PTR(watch);
	return 0;
}

void watch_close(struct watch *watch)
{
	if (watch->notices.lost)
		log_info("monitor '%s': %llu notices were lost, and made up for", watch->name,
			 watch->notices.lost);
	notices_close(&watch->notices);
	sync_state_close(&watch->sync_state);
	close_fd(&watch->notices_map);
	close_fd(&watch->lock);
	status_release(&watch->status);
	names_clear(&watch->names);
	perfpin_reader_close(watch->names.reader);
	for_each_row(cursor, watch->cursors)
		free(cursor->data);
	free(watch);
}

static bool has_dead_events(const struct status *status)
{
	char path[PATH_MAX];

	for (__u32 i = 0; i < status->meta.layout.banks; i++)
		if (status->cpus[i].state == CPU_SILENT)
			return true;
	return scope_find_recreated(&status->meta, path);
}

static void finish_stacks(const struct watch *watch)
{
	AUTO(monitor_release) struct monitor monitor;
	char directory[PATH_MAX];

	monitor_init(&monitor);
	if (!format_path(directory, "%s/%s", pins_root(watch->request.root), watch->name) &&
	    !monitor_open(&monitor, directory))
		monitor_finish_stacks(&monitor);
}

void watch_keep_up(struct watch *watch, bool now)
{
	__u64 began_ns = watch->status.now_ns;
	bool is_routine = began_ns >= watch->routine_due_ns;
	bool lists_threads = is_routine && began_ns >= watch->threads_due_ns;

	if (is_routine)
		watch->notices.pending |= NOTICE_BINARY;
	if (watch->notices.pending & NOTICE_BINARY && (now || began_ns >= watch->binaries_due_ns)) {
		watch->notices.pending &= ~NOTICE_BINARY;
		sync_run(&watch->sync_state, &watch->status.meta,
			 &(struct sync_scope){ .reader = watch->names.reader,
					       .since_ns = watch->binaries_ns,
					       .waiting = lists_threads,
					       .modules = is_routine,
					       .symbols = watch->request.symbols });
		finish_stacks(watch);
		watch->binaries_ns = began_ns;
		if (is_routine)
			watch->routine_due_ns = began_ns + ROUTINE_NS;
		if (lists_threads)
			watch->threads_due_ns = began_ns + THREADS_NS;
		watch->binaries_due_ns =
			began_ns +
			MIN((host_now_ns() - began_ns) * SYNC_TIME_DIVISOR, NSEC_PER_SEC);
		names_trim(&watch->names);
	}
	if (watch->status.meta.generation && began_ns >= watch->sync_due_ns &&
	    has_dead_events(&watch->status) && lifecycle_sync(&watch->request))
		watch->sync_due_ns = began_ns + SYNC_RETRY_NS;
}
