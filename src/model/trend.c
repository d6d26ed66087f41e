// SPDX-License-Identifier: MIT
#include "model/trend.h"

#include "base/cgroups.h"
#include "base/log.h"
#include "reader/history.h"

struct tracing {
	const char *cgroup;
	const struct status *status;
	struct trend trend;
	__u64 window_ns; /* the start of the last point's window, if this part made that point */
};

void trend_release(struct trend *trend)
{
	free(TAKE_PTR(trend->points));
	trend->count = 0;
}

static int add_point(struct tracing *tracing, __u64 start_ns)
{
	const struct status *status = tracing->status;
	const __u64 end_ns =
		MIN(start_ns + status->meta.config.window_ns, status_accounts_ns(status));
	struct trend *trend = &tracing->trend;
	struct trend_point point = {
		.from_ns = status_epoch_ns(status, MAX(start_ns, status->meta.started_ns)),
		.to_ns = status_epoch_ns(status, end_ns),
		.pressure = UNKNOWN_PRESSURE,
		.memory = UNKNOWN_MEMORY,
	};

	if (trend->count) {
		const struct trend_point *last = &trend->points[trend->count - 1];

		point.memory = last->memory;
		point.memory.peak_bytes = point.memory.bytes;
		/* A window that was open in one snapshot comes again in the next, with more in it. */
		if (last->from_ns / 2 + last->to_ns / 2 > point.from_ns)
			trend->count--;
	}
	if (grow_array(&trend->points, trend->count, sizeof(point)))
		return -ENOMEM;
	trend->points[trend->count++] = point;
	tracing->window_ns = start_ns;
	return 0;
}

static int add_row(const char *path, const struct perfpin_history_row *row, void *context)
{
	struct tracing *tracing = context;
	struct trend_point *point;
	__u64 peak_bytes;

	if (!cgroup_is_within(path, tracing->cgroup))
		return 0;
	if (row->time_ns != tracing->window_ns && add_point(tracing, row->time_ns))
		return -ENOMEM;
	if (!tracing->trend.count)
		return 0;
	point = &tracing->trend.points[tracing->trend.count - 1];
	point->cpu_ns += row->usage.cpu_ns;
	pressure_add(&point->pressure, &row->pressure);
	if (!row->slot || !streq(path, tracing->cgroup))
		return 0;
	peak_bytes = figure_max(point->memory.peak_bytes, row->memory.peak_bytes);
	point->memory = row->memory;
	point->memory.peak_bytes = figure_max(peak_bytes, row->memory.bytes);
	return 0;
}

static int add_part(struct part *part, void *context)
{
	const struct interval interval = part->query.interval;
	struct tracing *tracing = context;
	int err;

	tracing->status = &part->source->status;
	tracing->window_ns = FOREVER;
	err = perfpin_reader_history(source_whole(part->source),
				     rounddown(interval.from_ns,
					       tracing->status->meta.config.window_ns),
				     interval.to_ns, add_row, tracing);
	return err && err != -ENODATA ? log_errno(err, "cannot read the cgroups' history") : 0;
}

int trend_read(struct source *source, const struct selector *times, const char *cgroup,
	       struct trend *ret)
{
	const struct selector selector = { .from_ns = times->from_ns, .to_ns = times->to_ns };
	struct tracing tracing = { .cgroup = cgroup };
	const bool was_quiet = TAKE(source->quiet, true);
	int err = source_use_store(source, NULL);

	if (!err)
		err = source_each(source, &selector, false, add_part, &tracing);
	source->quiet = was_quiet;
	if (err)
		trend_release(&tracing.trend);
	else
		*ret = tracing.trend;
	return err;
}
