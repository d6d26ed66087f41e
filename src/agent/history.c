// SPDX-License-Identifier: MIT
/* What of a monitor goes into the archive: each window once, and a cgroup's last minutes. */
#include "agent/watch.h"
#include "base/log.h"
#include "reader/reader.h"

/* Short windows share a file, and a long absence is caught up with in several. */
#define SHORTEST_NS NSEC_PER_SEC
#define LONGEST_NS  (NSEC_PER_SEC * 60 * 5)

#define LAST_MINUTES_NS (NSEC_PER_SEC * 60 * 5)
/* A cgroup that empties this soon after an OOM kill has been saved for that. */
#define AFTERMATH_NS  (5 * NSEC_PER_SEC)
#define MAX_INCIDENTS 32 /* at a time */

static void keep_cursor(struct watch *watch, const void *saved, size_t size)
{
	free(watch->cursor.data);
	watch->cursor = (struct column){ malloc(size), size };
	if (watch->cursor.data)
		memcpy(watch->cursor.data, saved, size);
}

void watch_resume(struct watch *watch, const struct archive *archive)
{
	const struct status *status = &watch->status;
	const struct piece *windows = archive_latest(archive, &status->meta, true);
	const struct piece *incident = archive_latest(archive, &status->meta, false);
	struct snapshot *snapshot;

	watch->archived_ns = status->now_ns - MIN(archive->max_age_ns, status->now_ns);
	watch->archived_ns = MAX(rounddown(watch->archived_ns, status->meta.config.window_ns),
				 status->meta.started_ns);
	watch->incidents_ns = incident ? incident->of.to_ns : watch->archived_ns;
	if (!windows)
		return;
	watch->archived_ns = windows->of.to_ns;
	if (snapshot_load(windows->path, &snapshot) == 0) {
		keep_cursor(watch, SECTION(snapshot, CURSOR, char), COUNT_OF(snapshot, CURSOR));
		snapshot_free(snapshot);
	}
}

/* A ring that is filling will not last until its window closes. */
static __u64 next_cut(const struct watch *watch, bool flush)
{
	const struct status *status = &watch->status;
	const __u64 window_ns = status->meta.config.window_ns;
	__u64 limit_ns =
		roundup(MAX(watch->archived_ns, status->profile_since_ns) + LONGEST_NS, window_ns);

	return MIN(limit_ns, flush || watch->notices.pending & NOTICE_RING ?
				     status->now_ns :
				     rounddown(status->now_ns, window_ns));
}

bool watch_archive_is_due(const struct watch *watch, bool flush)
{
	return next_cut(watch, flush) > watch->archived_ns &&
	       (flush || watch->notices.pending & NOTICE_RING ||
		watch->status.now_ns >= watch->archive_due_ns);
}

static int archive_until(struct watch *watch, struct archive *archive, __u64 cut_ns)
{
	AUTO(close_cursor) struct perfpin_cursor *cursor = NULL;
	AUTO(draft_release) struct draft draft = {};
	struct perfpin_reader *reader = watch->names.reader;
	struct snapshot_order order = { &watch->names,
					&watch->status,
					&(struct query){},
					"archive",
					{ watch->archived_ns, cut_ns } };
	int err;

	/* Without it, samples that were archived and then overwritten would count as lost. */
	if (watch->cursor.data &&
	    !perfpin_cursor_resume(reader, watch->cursor.data, watch->cursor.size, &cursor))
		order.cursor = cursor;
	err = snapshot_take(&order, &draft);
	if (err == -EFBIG && cut_ns - watch->archived_ns > 2 * watch->status.meta.config.window_ns)
		return archive_until(watch, archive,
				     rounddown(watch->archived_ns / 2 + cut_ns / 2,
					       watch->status.meta.config.window_ns));
	if (err)
		return log_errno(err, "cannot archive monitor '%s'", watch->name);
	err = archive_add(archive, &draft, watch->status.meta.config.readers, cut_ns, "");
	if (err)
		return err;
	if (draft.of.from_ns > watch->archived_ns && watch->cursor.data)
		log_warning("monitor '%s' overwrote %s before it was archived; a larger --memory lasts longer",
			    watch->name,
			    format_duration(draft.of.from_ns - watch->archived_ns).text);
	keep_cursor(watch, draft.sections[SECTION_CURSOR].data,
		    draft.sections[SECTION_CURSOR].size);
	watch->archived_ns = cut_ns;
	return 0;
}

void watch_archive(struct watch *watch, struct archive *archive, bool flush)
{
	while (next_cut(watch, flush) > watch->archived_ns &&
	       !archive_until(watch, archive, next_cut(watch, flush)))
		;
	watch->archive_due_ns = watch->status.now_ns + SHORTEST_NS;
}

struct incident {
	char *path;
	const char *reason;
	__u64 time_ns;
};

struct incidents {
	const struct agent_settings *settings;
	struct interval when;
	struct incident all[MAX_INCIDENTS];
	size_t count;
	size_t skipped;
	bool of_oom;
};

static void incidents_release(struct incidents *incidents)
{
	while (incidents->count)
		free(incidents->all[--incidents->count].path);
}

static int find_incident(const struct perfpin_cgroup *cgroup, void *context)
{
	const struct perfpin_cgroup_slot *slot = cgroup->slot;
	struct incidents *incidents = context;
	__u64 time_ns = incidents->of_oom ? slot->oom_ns : slot->emptied_ns;
	bool is_aftermath = incidents->settings->on_oom && slot->oom_ns &&
			    slot->emptied_ns - slot->oom_ns < AFTERMATH_NS;

	/* One that has run nothing itself has only emptied with its child. */
	if (!interval_holds(incidents->when, time_ns) ||
	    (!incidents->of_oom && (is_aftermath || !slot->own.cpu_ns)))
		return 0;
	if (incidents->count == MAX_INCIDENTS) {
		incidents->skipped++;
		return 0;
	}
	incidents->all[incidents->count] =
		(struct incident){ strdup(cgroup->path), incidents->of_oom ? "oom" : "exit",
				   time_ns };
	return incidents->all[incidents->count++].path ? 0 : -ENOMEM;
}

static void save_incident(struct watch *watch, struct archive *archive,
			  const struct incident *incident)
{
	const struct status *status = &watch->status;
	const struct interval minutes = {
		incident->time_ns - MIN(incident->time_ns, LAST_MINUTES_NS), FOREVER
	};
	const struct snapshot_order order = { &watch->names, status,
					      &(struct query){ .subtree = incident->path },
					      incident->reason, whole_windows(minutes, status) };
	const char *name = strrchr(incident->path, '/') + 1;
	AUTO(draft_release) struct draft draft = {};
	int err = snapshot_take(&order, &draft);

	if (err)
		log_line("warning: ", err, "cannot save the last minutes of %s", incident->path);
	else if (draft.samples && !archive_add(archive, &draft, status->meta.config.readers,
					       incident->time_ns, *name ? name : "root"))
		log_info("%s of %s: saved in %s", incident->reason, incident->path,
			 archive->pieces.all[archive->pieces.count - 1].path);
}

void watch_save_incidents(struct watch *watch, struct archive *archive,
			  const struct agent_settings *settings)
{
	AUTO(incidents_release)
	struct incidents incidents = { settings,
				       { watch->incidents_ns, watch->status.now_ns },
				       .of_oom = true };
	int err = settings->on_oom ?
			  perfpin_reader_cgroups(watch->names.reader, find_incident, &incidents) :
			  0;

	incidents.of_oom = false;
	if (!err && settings->on_exit)
		err = perfpin_reader_cgroups(watch->names.reader, find_incident, &incidents);
	if (err) {
		log_line("warning: ", err, "cannot read the cgroups of monitor '%s'", watch->name);
		return;
	}
	watch->incidents_ns = incidents.when.to_ns;
	if (incidents.count)
		watch_keep_up(watch, true);
	for (size_t i = 0; i < incidents.count; i++)
		save_incident(watch, archive, &incidents.all[i]);
	if (incidents.skipped)
		log_warning("%zu more cgroups ended at once, and are only in the archive's windows",
			    incidents.skipped);
}
