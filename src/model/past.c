// SPDX-License-Identifier: MIT
#include "model/past.h"

#include "base/log.h"

struct past {
	const struct source *source;
	__u32 max_depth;
	struct accounts sum;
	/* A window that was open when one snapshot was taken. The next may have more of it. */
	struct accounts open;
	struct perfpin_snapshot open_of;
	__u64 open_ns; /* its start */
	__s64 from_ns; /* since the epoch */
	__s64 to_ns;
	size_t parts;
};

static void past_release(struct past *past)
{
	accounts_release(&past->sum);
	accounts_release(&past->open);
}

/* The order of a walk through the tree: by name, and each cgroup before its children. */
static int compare_paths(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	if (*a && *b && (*a == '/' || *b == '/'))
		return *a == '/' ? -1 : 1;
	return COMPARE((unsigned char)*a, (unsigned char)*b);
}

static void continue_account(struct account *later, struct account *earlier)
{
	figures_append(&earlier->total, &later->total);
	figures_append(&earlier->own, &later->own);
	later->total = earlier->total;
	later->own = earlier->own;
	/* A cgroup that did not run counts as measured. */
	later->measured &= earlier->measured;
	free(earlier->path);
}

/* Moves the rows of a later interval into the sum. */
static int merge(struct accounts *sum, struct accounts *later)
{
	struct account *rows = calloc(sum->count + later->count + 1, sizeof(*rows));
	size_t count = 0, old = 0;

	if (!rows)
		return log_oom();
	for (size_t i = 0; i < later->count; i++) {
		struct account *row = &later->rows[i];

		while (old < sum->count && compare_paths(sum->rows[old].path, row->path) < 0)
			rows[count++] = sum->rows[old++];
		if (old < sum->count && streq(sum->rows[old].path, row->path))
			continue_account(row, &sum->rows[old++]);
		rows[count++] = *row;
	}
	while (old < sum->count)
		rows[count++] = sum->rows[old++];
	free(sum->rows);
	sum->rows = rows;
	sum->count = count;
	later->count = 0;
	accounts_release(later);
	return 0;
}

/* A snapshot of another boot has another clock. */
static void shift_times(struct accounts *accounts, __u64 offset_ns)
{
	for (size_t i = 0; i < accounts->count; i++) {
		struct perfpin_cgroup_slot *slot = &accounts->rows[i].slot;
		__u64 *const times[] = { &slot->created_ns, &slot->removed_ns, &slot->emptied_ns,
					 &slot->oom_ns };

		for_each_row(time, times)
			**time += **time ? offset_ns : 0;
	}
}

static int read_windows(const struct past *past, const struct part *part, struct interval windows,
			struct accounts *ret)
{
	const struct source *source = part->source;
	int err;

	if (windows.from_ns >= windows.to_ns)
		return 0;
	err = accounts_read_windows(source->reader, &source->status, part->query.selector,
				    past->max_depth, windows, ret);
	if (!err)
		shift_times(ret, (__u64)source->status.epoch_offset_ns -
					 past->source->status.epoch_offset_ns);
	return err;
}

static int settle_open_window(struct past *past, const struct status *next, __u64 from_ns)
{
	if (past->open.count && same_monitor(&past->open_of, &next->meta) &&
	    past->open_ns >= from_ns)
		accounts_release(&past->open);
	return merge(&past->sum, &past->open);
}

static void note_times(struct past *past, const struct status *status, struct interval interval)
{
	if (interval.from_ns >= interval.to_ns)
		return;
	if (!past->to_ns)
		past->from_ns = status_epoch_ns(status, interval.from_ns);
	past->to_ns = status_epoch_ns(status, interval.to_ns);
}

static void warn_of_start(const struct status *status, struct interval wanted, __u64 since_ns)
{
	const char *how = since_ns < wanted.to_ns ? "only partly" : "not";

	if (since_ns > MAX(wanted.from_ns, status->meta.started_ns))
		log_warning("the requested time is %s retained: the cgroups' history begins at %s; a larger --memory keeps more",
			    how, status_time(status, since_ns).text);
	else if (wanted.from_ns ? wanted.from_ns < since_ns : wanted.to_ns <= since_ns)
		log_warning("the requested time is %s retained: the monitor started at %s", how,
			    status_time(status, since_ns).text);
}

static int add_part(struct part *part, void *context)
{
	AUTO(accounts_release) struct accounts closed = {};
	const struct status *status = &part->source->status;
	const struct interval wanted = part->query.interval;
	const __u64 window_ns = status->meta.config.window_ns;
	struct past *past = context;
	struct interval windows;
	__u64 since_ns, open_ns;
	int err = perfpin_reader_history_since(part->source->reader, &since_ns);

	/* Among snapshots, one without a history is a gap. */
	part->since_ns = FOREVER;
	if (err)
		return err == -ENODATA ? 0 : log_errno(err, "cannot read the cgroups' history");
	past->parts++;
	part->since_ns = since_ns = MAX(since_ns, status->meta.started_ns);
	if (!status->snapshot)
		warn_of_start(status, wanted, since_ns);
	windows.from_ns = rounddown(MAX(wanted.from_ns, since_ns), window_ns);
	windows.to_ns = MIN(wanted.to_ns, status->now_ns);
	if (windows.to_ns <= MAX(wanted.from_ns, since_ns))
		return 0;
	/* A snapshot's last window has its rows as they were when it was taken. */
	note_times(past, status,
		   (struct interval){ .from_ns = MAX(windows.from_ns, since_ns),
				      .to_ns = MIN(roundup(windows.to_ns, window_ns),
						   status_accounts_ns(status)) });

	err = settle_open_window(past, status, windows.from_ns);
	if (err)
		return err;
	if (status->snapshot) {
		open_ns = rounddown(windows.to_ns, window_ns);
		past->open_of = *status->snapshot;
		err = read_windows(past, part,
				   (struct interval){ .from_ns = open_ns, .to_ns = windows.to_ns },
				   &past->open);
		if (err)
			return err;
		past->open_ns = windows.to_ns = open_ns;
	}
	err = read_windows(past, part, windows, &closed);
	return err ? err : merge(&past->sum, &closed);
}

static int explain_no_history(const struct status *status)
{
	if (status->snapshot)
		return log_error(-ENODATA,
				 "the snapshot has no history of cgroups; take one with this version and no selector but times, or leave out the times here");
	return log_error(-ENODATA,
			 "monitor '%s' keeps no history of cgroups; stop it and start it with this version, without --max-cgroups 0",
			 status->meta.name);
}

int accounts_read_past(struct source *source, const struct selector *selector, __u32 max_depth,
		       struct accounts *ret)
{
	AUTO(past_release) struct past past = { .source = source, .max_depth = max_depth };
	const struct status *status = &source->status;
	__u64 since_ns;
	int err;

	/* A monitor's own warnings are about its samples. */
	source->quiet = !source->snapshots.count;
	err = source_each(source, selector, false, add_part, &past);
	if (err)
		return err;
	if (!past.parts && perfpin_reader_history_since(source->reader, &since_ns))
		return explain_no_history(status);
	err = merge(&past.sum, &past.open);
	if (err)
		return err;
	if (!past.to_ns)
		past.from_ns = past.to_ns =
			selector->to_ns ?: status_epoch_ns(status, status->now_ns);
	past.sum.status = status;
	accounts_set_past(&past.sum,
			  (struct interval){
				  .from_ns = (__u64)past.from_ns - status->epoch_offset_ns,
				  .to_ns = (__u64)past.to_ns - status->epoch_offset_ns,
			  });
	*ret = TAKE(past.sum, (struct accounts){});
	return 0;
}
