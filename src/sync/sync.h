/* SPDX-License-Identifier: MIT */
/* What a monitor needs from user space for each binary and module: a table to unwind by, and names.
 */
#pragma once

#include "base/dict.h"
#include "loader/monitor.h"
#include "sync/pool.h"

/* Holds none of the maps that `stop` waits for. */
struct upkeep {
	struct pool pool;
	struct mapped_array modules;
	int lock;	   /* -1 for a monitor that is pinned nowhere */
	const char *cache; /* the operator's --cache, or NULL */
	bool warned_of_cache;
	struct dict troubles; /* by file id: see attempt() */
};

#define NO_UPKEEP ((struct upkeep){ .lock = -1 })

/* Where to look for files that are in use. */
struct survey {
	bool running;		       /* in the processes in scope */
	bool modules;		       /* in the kernel; only once the programs are attached */
	struct perfpin_reader *reader; /* in its windows from since_ns on, if not NULL */
	__u64 since_ns;
	const char *command; /* one that is about to be run, or NULL */
	__u32 pid;	     /* if not 0, the one running process to look at */
};

/* Logs its failures. */
int upkeep_open(const struct monitor *monitor, const char *cache, struct upkeep *upkeep);
void upkeep_close(struct upkeep *upkeep);

/* What it cannot do gets a warning: a monitor works without. */
void upkeep_run(struct upkeep *upkeep, const struct perfpin_meta *meta,
		const struct survey *survey);

/* Both at once. */
void monitor_keep_up(const struct monitor *monitor, const char *cache, const struct survey *survey);

/* For the length of a scope: AUTO(upkeep_unlock) const struct upkeep *held = upkeep_lock(upkeep). */
const struct upkeep *upkeep_lock(const struct upkeep *upkeep);
void upkeep_unlock(const struct upkeep **held);

/* modules.c */
void modules_sync(const struct upkeep *upkeep, const struct perfpin_meta *meta,
		  const char *directory);
