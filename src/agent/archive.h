/* SPDX-License-Identifier: MIT */
/* A directory of snapshots, within limits of size and age. Functions here log their failures. */
#pragma once

#include "agent/agent.h"
#include "query/snapshot_list.h"
#include "snapshot/capture.h"

struct archive {
	const char *path; /* NULL if there is none */
	int lock;
	__u64 max_size;
	__u64 max_age_ns;
	struct snapshot_list snapshots; /* only those that an agent wrote, oldest first */
	int last_error;
	char failed[PERFPIN_NAME_SIZE]; /* the monitor whose snapshot got last_error */
};

int archive_open(struct archive *archive, const struct agent_settings *settings);
void archive_close(struct archive *archive);

/* The monitor's latest snapshot that was taken for this reason, or NULL. */
const struct snapshot_info *archive_latest(const struct archive *archive,
					   const struct perfpin_meta *meta, const char *reason);

/* Writes a file atomically, readable by the readers group. Its name has time_ns and any label. */
int archive_add(struct archive *archive, const struct draft *draft, __u32 readers, __u64 time_ns,
		const char *label);

void archive_prune(struct archive *archive);
