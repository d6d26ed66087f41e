/* SPDX-License-Identifier: MIT */
/* The agent's state for one monitor. Functions here log their failures. */
#pragma once

#include "agent/archive.h"
#include "sync/notices.h"
#include "sync/sync.h"

enum incident_kind {
	INCIDENT_OOM,
	INCIDENT_EXIT,
	INCIDENT_KINDS
};

struct watch {
	struct watch *next;
	struct request request;
	char name[PERFPIN_NAME_SIZE];
	int lock;
	struct names names; /* and the reader */
	struct status status;
	struct sync_state sync_state;

	/* Notifications from the BPF programs. */
	int notices_map;
	struct notices notices;
	struct perfpin_cpus buffered_cpus;
	__u32 buffered_generation;

	/* On the monitor's clock. */
	__u64 binaries_ns; /* the binaries of earlier windows have been synced */
	__u64 binaries_due_ns;
	__u64 routine_due_ns;
	__u64 threads_due_ns;
	__u64 sync_due_ns;
	__u64 archive_due_ns;
	__u64 archived_ns;
	__u64 incidents_ns[INCIDENT_KINDS]; /* earlier incidents have been saved */
	__u64 exits_due_ns;
	struct column cursors[STORES]; /* saved at archived_ns */
};

/* Returns -ENOENT, without logging, if the name is not a monitor that this agent can manage. */
int watch_open(const struct request *request, const char *name, struct watch **ret);
void watch_close(struct watch *watch);

/* Reads the notices and the status, and follows CPU hotplug. */
int watch_refresh(struct watch *watch);

/* Runs any sync that is due. With now, it also syncs new binaries without the usual delay. */
void watch_keep_up(struct watch *watch, bool now);

/* history.c */

/* Resumes where the archive's latest snapshots of this monitor end. */
void watch_resume(struct watch *watch, const struct archive *archive);

/* Whether there is something for watch_archive() to write. With flush, the open window counts. */
bool watch_archive_is_due(const struct watch *watch, bool flush);
void watch_archive(struct watch *watch, struct archive *archive, bool flush);

/* incidents.c */

void incidents_resume(struct watch *watch, const struct archive *archive);

/* Returns true if no incident is left to save later. */
bool incidents_save(struct watch *watch, struct archive *archive,
		    const struct agent_settings *settings);
