// SPDX-License-Identifier: MIT
/*
 * Exits as Prometheus metrics. A cgroup's count would fall as its records are overwritten, which
 * reads as a reset, so a cgroup has the time of its last exit instead.
 */
#include "formats/exits.h"
#include "formats/prometheus.h"

#define TOTAL	  "perfpin_exits_total"
#define LAST_TIME "perfpin_cgroup_last_exit_time_seconds"

/* For each monitor. The latest exits get the series. */
#define MAX_SERIES 1000

void exits_write_totals_heading(FILE *out)
{
	metric_write_heading(TOTAL, "counter",
			     "Processes that ended by a status other than 0, a signal, a crash or an OOM kill.",
			     out);
}

void exits_write_totals(const struct status *status, FILE *out)
{
	const struct store_status *store = &status->stores[PERFPIN_STORE_EXITS];

	for (unsigned int kind = 0; store->is_recorded && kind <= PERFPIN_EXIT_OOM; kind++) {
		metric_write_series(TOTAL, status->meta.name,
				    (const char *[]){ "kind", exit_kind_name(kind), NULL }, out);
		fprintf(out, "%llu\n", store->total.stored_by_event[kind]);
	}
}

void exits_write_last_times_heading(FILE *out)
{
	metric_write_heading(LAST_TIME, "gauge", "When a process of the cgroup last ended so.",
			     out);
}

void exits_write_last_times(const struct status *status, const struct exits *exits, FILE *out)
{
	struct dict written = {};

	for (size_t i = exits->count; i-- && written.count < MAX_SERIES;) {
		const struct exit_row *row = &exits->rows[i];
		const char *kind = exit_kind_name(row->details.cause.kind);
		const char *const key[] = { row->cgroup, kind };
		bool is_latest = false;

		dict_get(&written, key, sizeof(key), 0, &is_latest);
		if (!is_latest)
			continue;
		metric_write_cgroup_series(LAST_TIME, status->meta.name, row->cgroup, "kind", kind,
					   out);
		metric_write_seconds(row->time_ns, out);
	}
	dict_clear(&written, NULL);
}
