// SPDX-License-Identifier: MIT
#include "agent/archive.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/host.h"
#include "base/log.h"

#define DEFAULT_SIZE   (1024 * MIB)
#define DEFAULT_AGE_NS (NSEC_PER_SEC * 60 * 60 * 24 * 7)

#define TEMPORARY_FILES "*.????????T??????.?????????Z*" SNAPSHOT_SUFFIX ".??????"

static void remove_temporary_files(const struct archive *archive)
{
	AUTO(close_dir) DIR *directory = opendir(archive->path);
	const struct dirent *entry;

	while (directory && (entry = readdir(directory)))
		if (fnmatch(TEMPORARY_FILES, entry->d_name, 0) == 0)
			unlinkat(dirfd(directory), entry->d_name, 0);
}

static int compare_ends(const void *left, const void *right)
{
	return COMPARE(snapshot_end(left), snapshot_end(right));
}

/* Locks a file that only the owner can open, because any reader could lock the directory itself. */
static int take_lock(struct archive *archive)
{
	char path[PATH_MAX];
	int err = make_directories(archive->path, 0755);

	archive->lock = -1;
	if (!err)
		err = format_path(path, "%s/.lock", archive->path);
	if (err)
		return log_errno(err, "cannot write in %s", archive->path);
	archive->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (archive->lock < 0)
		return log_errno(negative_errno(), "cannot write in %s", archive->path);
	if (flock(archive->lock, LOCK_EX | LOCK_NB))
		return log_error(-EBUSY,
				 "another agent archives in %s; stop it, or give another directory",
				 archive->path);
	return 0;
}

int archive_open(struct archive *archive, const struct agent_settings *settings)
{
	struct snapshot_list *snapshots = &archive->snapshots;
	int err;

	*archive = (struct archive){ .path = settings->archive,
				     .lock = -1,
				     .max_size = settings->archive_size ?: DEFAULT_SIZE,
				     .max_age_ns = settings->archive_age_ns ?: DEFAULT_AGE_NS };
	if (!archive->path)
		return 0;
	if (!*archive->path)
		return log_usage("--archive is empty; give a directory");
	err = take_lock(archive);
	if (err)
		return err;
	err = snapshot_list_add_directory(snapshots, archive->path);
	if (err)
		return err;
	remove_temporary_files(archive);
	/* The agent never removes a snapshot that somebody took by hand. */
	for (size_t i = snapshots->count; i--;)
		if (streq(snapshots->all[i].of.reason, "snapshot"))
			snapshot_list_remove(snapshots, i);
	if (snapshots->count)
		qsort(snapshots->all, snapshots->count, sizeof(*snapshots->all), compare_ends);
	return 0;
}

void archive_close(struct archive *archive)
{
	snapshot_list_release(&archive->snapshots);
	close_fd(&archive->lock);
}

const struct snapshot_info *archive_latest(const struct archive *archive,
					   const struct perfpin_meta *meta, const char *reason)
{
	const struct snapshot_info *latest = NULL;

	for (size_t i = 0; i < archive->snapshots.count; i++) {
		const struct snapshot_info *info = &archive->snapshots.all[i];

		if (same_monitor(&info->of, meta) && streq(info->of.reason, reason) &&
		    (!latest || (info->of.reason_ns ?: info->of.to_ns) >
					(latest->of.reason_ns ?: latest->of.to_ns)))
			latest = info;
	}
	return latest;
}

/* NAME.TIME[.REASON.LABEL].snap, which sorts by time. */
static int name_file(const struct archive *archive, const struct perfpin_snapshot *of,
		     __u64 time_ns, const char *label, char path[static PATH_MAX])
{
	__u64 epoch_ns = time_ns + of->epoch_offset_ns;
	time_t seconds = (time_t)(epoch_ns / NSEC_PER_SEC);
	char date[24], more[112] = "";
	struct tm time;

	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &time));
	if (*label)
		snprintf(more, sizeof(more), ".%s.%.90s", of->reason, label);
	for (char *at = more; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-@", *at))
			*at = '_';
	return format_path(path, "%s/%s.%s.%09lluZ%s" SNAPSHOT_SUFFIX, archive->path, of->name,
			   date, epoch_ns % NSEC_PER_SEC, more);
}

static int write_file(const char *path, const struct draft *draft, __u32 readers)
{
	AUTO(replacement_discard) struct replacement out = {};
	int err = replacement_open(&out, path);

	if (err)
		return err;
	/* Somebody who can write here has put a link in the way. */
	if (!out.temporary[0])
		return -EEXIST;
	out.durable = true;
	if (fchmod(fileno(out.file), 0600) ||
	    (readers != PERFPIN_NO_READERS &&
	     (fchown(fileno(out.file), -1, readers) || fchmod(fileno(out.file), 0640))))
		return negative_errno();
	err = snapshot_pack(draft, out.file);
	if (err)
		return err;
	return replacement_commit(&out);
}

/* Warns of a full disk only once, even if another monitor's smaller files still fit. */
static void note_outcome(struct archive *archive, const char *name, const char *path, int err)
{
	if (err && err != archive->last_error) {
		log_line("warning: ", err, "will try again, but cannot write %s", path);
		snprintf(archive->failed, sizeof(archive->failed), "%s", name);
		archive->last_error = err;
	} else if (!err && streq(name, archive->failed) && TAKE(archive->last_error, 0)) {
		log_info("archiving again in %s", archive->path);
	}
}

int archive_add(struct archive *archive, const struct draft *draft, __u32 readers, __u64 time_ns,
		const char *label)
{
	char path[PATH_MAX];
	int err = name_file(archive, &draft->of, time_ns, label, path);

	if (!err)
		err = write_file(path, draft, readers);
	/* Somebody has moved the directory away. */
	if (err == -ENOENT && access(archive->path, F_OK)) {
		close_fd(&archive->lock);
		err = take_lock(archive);
		if (!err)
			err = write_file(path, draft, readers);
	}
	note_outcome(archive, draft->of.name, path, err);
	if (!err && !snapshot_list_add_file(&archive->snapshots, path))
		archive_prune(archive);
	return err;
}

/* Each monitor's latest snapshot must stay, because the agent resumes from it. */
static bool is_needed(const struct snapshot_list *snapshots, size_t index)
{
	for (size_t i = index + 1; i < snapshots->count; i++)
		if (snapshot_is_archived(&snapshots->all[i]) &&
		    streq(snapshots->all[i].of.name, snapshots->all[index].of.name))
			return false;
	return snapshot_is_archived(&snapshots->all[index]) || index + 1 == snapshots->count;
}

/* Removes the oldest snapshots that were taken for this reason, or for any if it is NULL. */
static void prune(struct archive *archive, const char *reason, __u64 max_size, __s64 oldest_ns)
{
	struct snapshot_list *snapshots = &archive->snapshots;
	__u64 total = 0;

	for (size_t i = 0; i < snapshots->count; i++)
		total += streq(snapshots->all[i].of.reason, reason ?: snapshots->all[i].of.reason) ?
				 snapshots->all[i].size :
				 0;
	for (size_t i = 0; i < snapshots->count;) {
		const struct snapshot_info *info = &snapshots->all[i];
		bool is_old = snapshot_end(info) < oldest_ns;

		if (!is_old && total <= max_size)
			break;
		if (!streq(info->of.reason, reason ?: info->of.reason) ||
		    (!is_old && is_needed(snapshots, i))) {
			i++;
			continue;
		}
		if (unlink(info->path) && errno != ENOENT)
			log_line("warning: ", negative_errno(), "cannot remove %s", info->path);
		total -= info->size;
		snapshot_list_remove(snapshots, i);
	}
}

void archive_prune(struct archive *archive)
{
	/* A storm of exits must not push out everything else. */
	prune(archive, "exit", archive->max_size / 4, INT64_MIN);
	prune(archive, NULL, archive->max_size,
	      (__s64)(host_now_ns() + host_epoch_offset_ns() - archive->max_age_ns));
}
