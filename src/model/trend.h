/* SPDX-License-Identifier: MIT */
/* One cgroup's CPU and memory, window by window. */
#pragma once

#include "model/accounts.h"
#include "query/source.h"

/* One window. Descendants are included, and all but cpu_ns can be PERFPIN_NOT_MEASURED. */
struct trend_point {
	__s64 from_ns; /* since the epoch */
	__s64 to_ns;
	__u64 cpu_ns;
	struct perfpin_pressure pressure;
	struct perfpin_memory memory; /* bytes is as at its end */
};

struct trend {
	struct trend_point *points; /* oldest first; windows without activity are left out */
	size_t count;
};

/*
 * Only the selector's times are used. Call source_focus() first. Without a history the trend is
 * empty. Logs its failures.
 */
int trend_read(struct source *source, const struct selector *times, const char *cgroup,
	       struct trend *ret);
void trend_release(struct trend *trend);
