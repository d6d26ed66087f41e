// SPDX-License-Identifier: MIT
/*
 * Cgroup totals as Prometheus metrics. A perfpin_cgroup_* series leaves out the descendants that
 * have one of their own, so that any selection can be summed; perfpin_subtree_* has them all.
 */
#include "formats/accounts.h"
#include "formats/prometheus.h"

enum family {
	FAMILY_CGROUP,
	FAMILY_SUBTREE,
	FAMILY_IDLE
};

static const struct {
	const char *prefix;
	const char *by;
} families[] = {
	[FAMILY_CGROUP] = { .prefix = "cgroup", .by = "by a cgroup itself. Can be summed." },
	[FAMILY_SUBTREE] = { .prefix = "subtree",
			     .by = "by a cgroup and its descendants. Sum only what is not nested." },
	[FAMILY_IDLE] = { .prefix = "idle", .by = "by the idle task." },
};

struct monitors {
	const struct accounts *first;
	const struct accounts *end;
	FILE *out;
};

/* path and event may be empty. */
static void write_series(const char *name, const struct accounts *accounts, const char *path,
			 const char *event, FILE *out)
{
	metric_write_cgroup_series(name, accounts->status->meta.name, path, "event", event, out);
}

static void write_measure(const char *name, const struct accounts *accounts, enum family family,
			  const struct measure *measure, FILE *out)
{
	const struct account *rows = family == FAMILY_IDLE ? &accounts->idle : accounts->rows;
	size_t count = family == FAMILY_IDLE ? 1 : accounts->count;

	for (size_t i = 0; i < count; i++) {
		const struct account *row = &rows[i];
		const struct figures *figures =
			family == FAMILY_CGROUP && !row->is_cut ? &row->own : account_running(row);
		__u64 value = measure_in(measure, figures);

		if (!measure_is_known(measure, figures, row->measured))
			continue;
		write_series(name, accounts, family == FAMILY_IDLE ? "" : row->path,
			     measure->counter_bit ? measure->key : "", out);
		if (measure_is_time(measure))
			metric_write_seconds(value, out);
		else
			fprintf(out, "%llu\n", value);
	}
}

/* All perf counters share one metric, and differ by the label "event". */
static void write_metric(const struct monitors *monitors, enum family family,
			 const struct measure *metric)
{
	const bool is_gauge = metric->kind == MEASURE_MEMORY;
	char name[96], help[160];
	bool has_heading = false;

	if (is_gauge && family != FAMILY_SUBTREE)
		return;
	snprintf(name, sizeof(name), "perfpin_%s_%s%s", families[family].prefix, metric->metric,
		 is_gauge ? "" : "_total");
	snprintf(help, sizeof(help), "%s %s", metric->help, families[family].by);
	for (const struct accounts *accounts = monitors->first; accounts < monitors->end;
	     accounts++) {
		const struct measures measures = accounts_columns(accounts);

		if (family == FAMILY_IDLE &&
		    (!accounts->idle.path || metric->kind > MEASURE_COUNTER))
			continue;
		for_each_measure(measure, &measures) {
			if (!streq(measure->metric, metric->metric))
				continue;
			if (!TAKE(has_heading, true))
				metric_write_heading(name, is_gauge ? "gauge" : "counter", help,
						     monitors->out);
			write_measure(name, accounts, family, measure, monitors->out);
		}
	}
}

static void write_removals(const struct accounts *accounts, const char *name, FILE *out)
{
	for (size_t i = 0; i < accounts->count; i++) {
		const struct account *row = &accounts->rows[i];

		if (!row->slot.removed_ns)
			continue;
		write_series(name, accounts, row->path, "", out);
		metric_write_seconds(row->slot.removed_ns + accounts->status->epoch_offset_ns, out);
	}
}

void accounts_write_metrics(const struct accounts *monitors, size_t count, FILE *out)
{
	const struct perfpin_meta with_everything = { .layout.counters = 1, .config.net = true };
	const struct measures metrics = measures_of(&with_everything);
	const char *removed = "perfpin_cgroup_removed_timestamp_seconds";
	const char *untracked = "perfpin_untracked_cgroups_total";

	for (size_t family = 0; family < ARRAY_SIZE(families); family++)
		for_each_measure(measure, &metrics)
			write_metric(&(struct monitors){ .first = monitors,
							 .end = monitors + count,
							 .out = out },
				     family, measure);

	metric_write_heading(removed, "gauge", "When a cgroup that does not exist was removed.",
			     out);
	for (size_t i = 0; i < count; i++)
		write_removals(&monitors[i], removed, out);
	metric_write_heading(untracked, "counter",
			     "Cgroups that got no slot, and are charged to an ancestor.", out);
	for (size_t i = 0; i < count; i++) {
		write_series(untracked, &monitors[i], "", "", out);
		fprintf(out, "%llu\n", monitors[i].status->census.untracked);
	}
}

void accounts_write_prometheus(const struct accounts *accounts, FILE *out)
{
	accounts_write_metrics(accounts, 1, out);
}

static int compare_priorities(const void *left, const void *right)
{
	const struct account *a = left, *b = right;

	/* Subtracting 1 makes a live cgroup, whose removed_ns is 0, sort as the latest. */
	return COMPARE(b->slot.removed_ns - 1, a->slot.removed_ns - 1) ?:
		       COMPARE(a->depth, b->depth)		       ?:
									 strcmp(a->path, b->path);
}

static size_t series_per_cgroup(const struct accounts *accounts)
{
	const struct measures measures = accounts_columns(accounts);
	size_t count = 1; /* for the time of its removal */

	for_each_measure(measure, &measures)
		count += measure->kind == MEASURE_MEMORY ? 1 : 2;
	return count;
}

/* Dropped rows are not added to an ancestor, whose series would fall if they came back. */
size_t accounts_limit_series(struct accounts *accounts, size_t most)
{
	const size_t fit = most / series_per_cgroup(accounts);
	const size_t count = accounts->count;

	if (count <= fit)
		return 0;
	qsort(accounts->rows, count, sizeof(*accounts->rows), compare_priorities);
	while (accounts->count > fit)
		free(accounts->rows[--accounts->count].path);
	return count - fit;
}
