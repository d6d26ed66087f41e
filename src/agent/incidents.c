// SPDX-License-Identifier: MIT
/* Saves a cgroup's last minutes at an OOM kill or exit, before other samples overwrite them. */
#include "agent/watch.h"
#include "base/host.h"
#include "base/log.h"
#include "reader/reader.h"

#define LAST_MINUTES_NS (NSEC_PER_SEC * 60 * 5)
/* A cgroup that empties this soon after an OOM kill gets no second snapshot. */
#define AFTERMATH_NS (5 * NSEC_PER_SEC)

/* In a storm of exits, save a batch and then pause, so that it takes at most 1/TIME_DIVISOR of the
 * time. */
#define BATCH_SIZE   32
#define TIME_DIVISOR 4
#define RETRY_NS     NSEC_PER_SEC

static const char *const reasons[INCIDENT_KINDS] = {
	[INCIDENT_OOM] = "oom", [INCIDENT_EXIT] = "exit"
};

struct incident {
	char *path;
	__u64 time_ns;
};

struct incidents {
	const struct agent_settings *settings;
	enum incident_kind kind;
	struct interval when;
	struct incident *all;
	size_t count;
};

void incidents_resume(struct watch *watch, const struct archive *archive)
{
	for (int kind = 0; kind < INCIDENT_KINDS; kind++) {
		const struct snapshot_info *latest =
			archive_latest(archive, &watch->status.meta, reasons[kind]);

		watch->incidents_ns[kind] = latest ? latest->of.reason_ns + 1 : watch->archived_ns;
	}
}

static void incidents_release(struct incidents *incidents)
{
	while (incidents->count)
		free(incidents->all[--incidents->count].path);
	free(incidents->all);
}

static int find_incident(const struct perfpin_cgroup *cgroup, void *context)
{
	const struct perfpin_cgroup_slot *slot = cgroup->slot;
	struct incidents *incidents = context;
	const bool of_exit = incidents->kind == INCIDENT_EXIT;
	const __u64 time_ns = of_exit ? slot->emptied_ns : slot->oom_ns;
	const bool is_aftermath = incidents->settings->on_oom && slot->oom_ns &&
				  slot->emptied_ns - slot->oom_ns < AFTERMATH_NS;

	/* A cgroup that has used no CPU time itself became empty only because its child did. */
	if (!interval_holds(incidents->when, time_ns) ||
	    (of_exit && (is_aftermath || !slot->own.cpu_ns)))
		return 0;
	if (grow_array(&incidents->all, incidents->count, sizeof(*incidents->all)))
		return -ENOMEM;
	incidents->all[incidents->count] =
		(struct incident){ .path = strdup(cgroup->path), .time_ns = time_ns };
	return incidents->all[incidents->count++].path ? 0 : -ENOMEM;
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct incident *)left)->time_ns,
		       ((const struct incident *)right)->time_ns);
}

/* Fails only if it is worth trying again. */
static int save(struct watch *watch, struct archive *archive, const char *reason,
		const struct incident *incident)
{
	const struct status *status = &watch->status;
	const struct interval minutes = { .from_ns = incident->time_ns -
						     MIN(incident->time_ns, LAST_MINUTES_NS),
					  .to_ns = incident->time_ns };
	const struct capture_options capture = {
		.names = &watch->names,
		.status = status,
		.query.selector = &(struct selector){ .subtree = incident->path },
		.query.interval = whole_windows(minutes, status),
		.reason = reason,
		.reason_ns = incident->time_ns,
	};
	const char *name = basename(incident->path);
	AUTO(draft_release) struct draft draft = {};
	int err = snapshot_take(&capture, &draft);

	if (err)
		log_line("warning: ", err, "cannot save the last minutes of %s", incident->path);
	if (err || !draft.samples)
		return 0;
	err = archive_add(archive, &draft, status->meta.config.readers, incident->time_ns,
			  *name ? name : "root");
	if (!err)
		log_info("%s of %s: saved in %s", reason, incident->path, archive->path);
	return err;
}

/* Saves in order of time, so that one timestamp records the progress. -EAGAIN if more are left. */
static int save_kind(struct watch *watch, struct archive *archive,
		     const struct agent_settings *settings, enum incident_kind kind)
{
	AUTO(incidents_release)
	struct incidents incidents = { .settings = settings,
				       .kind = kind,
				       .when = { .from_ns = watch->incidents_ns[kind],
						 .to_ns = watch->status.now_ns } };
	int err = perfpin_reader_cgroups(watch->names.reader, find_incident, &incidents);

	if (err || !incidents.count)
		return err;
	qsort(incidents.all, incidents.count, sizeof(*incidents.all), compare_times);
	watch_keep_up(watch, true);
	/*
	 * A report on the directory reads the archive, not this snapshot, so the archive must reach
	 * the kill too. Exits are too frequent to split a window for each.
	 */
	if (kind == INCIDENT_OOM)
		watch_archive(watch, archive, true);
	for (size_t i = 0; !err && i < incidents.count; i++) {
		err = i == BATCH_SIZE ? -EAGAIN :
					save(watch, archive, reasons[kind], &incidents.all[i]);
		if (!err)
			watch->incidents_ns[kind] = incidents.all[i].time_ns + 1;
	}
	return err;
}

bool incidents_save(struct watch *watch, struct archive *archive,
		    const struct agent_settings *settings)
{
	const __u64 began_ns = watch->status.now_ns;
	int err = settings->on_oom ? save_kind(watch, archive, settings, INCIDENT_OOM) : 0;

	if (err || !settings->on_exit)
		return !err;
	if (began_ns < watch->exits_due_ns && watch->status.meta.generation)
		return false;
	err = save_kind(watch, archive, settings, INCIDENT_EXIT);
	if (err)
		watch->exits_due_ns =
			began_ns +
			(err == -EAGAIN ? (host_now_ns() - began_ns) * TIME_DIVISOR : RETRY_NS);
	return !err;
}
