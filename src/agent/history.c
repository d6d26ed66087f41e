// SPDX-License-Identifier: MIT
/* Writes each of a monitor's windows to the archive, exactly once. */
#include "agent/watch.h"
#include "base/log.h"
#include "reader/reader.h"

/* The time in one file: short windows share one, and a long backlog is split into several. */
#define SHORTEST_NS NSEC_PER_SEC
#define LONGEST_NS  (NSEC_PER_SEC * 60 * 5)

static void load_cursor(const struct snapshot *snapshot, struct column *cursor)
{
	const size_t size = COUNT_OF(snapshot, CURSOR);

	cursor->data = size ? malloc(size) : NULL;
	if (cursor->data)
		memcpy(cursor->data, SECTION(snapshot, CURSOR, char), cursor->size = size);
}

static void load_cursors(struct watch *watch, const char *path)
{
	struct snapshot *snapshot, *nested;

	if (snapshot_load(path, &snapshot))
		return;
	load_cursor(snapshot, &watch->cursors[PERFPIN_STORE_SAMPLES]);
	for_each_extra_store(store) {
		if (snapshot_load_store(snapshot, store, &nested))
			continue;
		load_cursor(nested, &watch->cursors[store]);
		snapshot_free(nested);
	}
	snapshot_free(snapshot);
}

void watch_resume(struct watch *watch, const struct archive *archive)
{
	const struct status *status = &watch->status;
	const struct snapshot_info *windows = archive_latest(archive, &status->meta, "archive");

	watch->archived_ns = status->now_ns - MIN(archive->max_age_ns, status->now_ns);
	watch->archived_ns = MAX(rounddown(watch->archived_ns, status->meta.config.window_ns),
				 status->meta.started_ns);
	incidents_resume(watch, archive);
	if (!windows)
		return;
	watch->archived_ns = windows->of.to_ns;
	load_cursors(watch, windows->path);
}

/* Returns where the next file ends. A ring that fills fast cannot wait for its window to close. */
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

static int find_earlier_parts(const struct watch *watch, const struct archive *archive,
			      struct capture_options *capture)
{
	const __u64 start_ns = rounddown(watch->archived_ns, watch->status.meta.config.window_ns);
	int err = 0;

	for (size_t i = 0; !err && i < archive->snapshots.count; i++) {
		const struct snapshot_info *info = &archive->snapshots.all[i];

		if (info->of.to_ns <= start_ns || info->of.selection ||
		    !same_monitor(&info->of, &watch->status.meta))
			continue;
		capture->earlier_parts_lack |= info->of.flags & PERFPIN_SNAPSHOT_LEFTOVERS;
		err = words_add(&capture->earlier_parts, info->path);
	}
	return err;
}

static int archive_until(struct watch *watch, struct archive *archive, __u64 cut_ns)
{
	AUTO(draft_release) struct draft draft = {};
	struct capture_options capture = {
		.names = &watch->names,
		.status = &watch->status,
		.query.selector = &(struct selector){},
		.query.interval = { .from_ns = watch->archived_ns, .to_ns = cut_ns },
		.reason = "archive",
		.cursors = watch->cursors,
	};
	int err;

	err = find_earlier_parts(watch, archive, &capture);
	if (!err)
		err = snapshot_take(&capture, &draft);
	free(capture.earlier_parts.words);
	if (err == -EFBIG && cut_ns - watch->archived_ns > 2 * watch->status.meta.config.window_ns)
		return archive_until(watch, archive,
				     rounddown(watch->archived_ns / 2 + cut_ns / 2,
					       watch->status.meta.config.window_ns));
	if (err)
		return log_errno(err, "cannot archive monitor '%s'", watch->name);
	err = archive_add(archive, &draft, watch->status.meta.config.readers, cut_ns, "");
	if (err)
		return err;
	if (draft.of.from_ns > watch->archived_ns && watch->cursors->data)
		log_warning("monitor '%s' overwrote samples before they were archived; a larger --memory lasts longer",
			    watch->name);
	for (int store = 0; store < STORES; store++)
		draft.cursors[store] = TAKE(watch->cursors[store], draft.cursors[store]);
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
