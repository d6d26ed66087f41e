// SPDX-License-Identifier: MIT
#include "query/snapshot_list.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "reader/reader.h"

static void forget_unread(struct snapshot_list *snapshots, size_t index)
{
	free(snapshots->unread[index].ends_ns);
	snapshots->unread[index] = snapshots->unread[--snapshots->unread_count];
}

void snapshot_list_release(struct snapshot_list *snapshots)
{
	while (snapshots->unread_count)
		forget_unread(snapshots, 0);
	free(TAKE_PTR(snapshots->unread));
	while (snapshots->count)
		free(snapshots->all[--snapshots->count].path);
	free(TAKE_PTR(snapshots->all));
}

void snapshot_list_remove(struct snapshot_list *snapshots, size_t index)
{
	free(snapshots->all[index].path);
	memmove(&snapshots->all[index], &snapshots->all[index + 1],
		(--snapshots->count - index) * sizeof(*snapshots->all));
}

int explain_bad_snapshot(int err, const char *path, const char *level)
{
	static const struct {
		int err;
		const char *text;
	} causes[] = {
		{ .err = -EMEDIUMTYPE,
		  .text = "is not a snapshot; make one with 'perfpin snapshot'" },
		{ .err = -ENODATA, .text = "is truncated; copy it again" },
		{ .err = -EBADMSG, .text = "is corrupt; copy it again, in binary mode" },
		{ .err = -EPROTO,
		  .text = "is of a newer snapshot version; read it with a newer perfpin" },
		{ .err = -EFBIG,
		  .text = "is too large: it would unpack to more than 512 MiB; take a shorter one with --last" },
	};

	for_each_row(cause, causes) {
		if (cause->err == err) {
			log_line(level, 0, "%s %s", path, cause->text);
			return err;
		}
	}
	log_line(level, err, "cannot read %s", path);
	return err;
}

int snapshot_info_open(const struct snapshot_info *info, bool only_counts,
		       struct perfpin_reader **ret)
{
	const struct perfpin_reader_opts opts = { .size = sizeof(opts),
						  .snapshot = info->path,
						  .flags = READ_WHOLE_STACKS };

	return only_counts ? reader_open_counts(info->path, ret) : perfpin_reader_open(&opts, ret);
}

static int add_snapshot(struct snapshot_list *snapshots, const char *path, bool is_optional)
{
	struct snapshot_header header;
	AUTO(close_file) FILE *file = NULL;
	struct stat status;
	int err;

	if (stat(path, &status))
		return negative_errno();
	/* A pipe will not do: the header is read now, and the whole file later. */
	if (!S_ISREG(status.st_mode))
		return -ESPIPE;
	file = fopen(path, "re");
	err = file ? snapshot_read_header(file, &header) : negative_errno();
	if (err)
		return err;
	err = grow_array(&snapshots->all, snapshots->count, sizeof(*snapshots->all));
	if (err)
		return err;
	snapshots->all[snapshots->count] =
		(struct snapshot_info){ .path = strdup(path),
					.size = status.st_size,
					.unpacked_size = header.unpacked_size,
					.of = header.of,
					.is_optional = is_optional };
	return snapshots->all[snapshots->count++].path ? 0 : -ENOMEM;
}

int snapshot_list_add_file(struct snapshot_list *snapshots, const char *path)
{
	int err = add_snapshot(snapshots, path, false);

	if (err == -ESPIPE)
		return log_error(err, "%s is not a regular file; save the snapshot in one first",
				 path);
	return err ? explain_bad_snapshot(err, path, "") : 0;
}

/* A directory that is being read. */
struct listing {
	struct snapshot_list *snapshots;
	const char *path;
	size_t forbidden;
};

/* A damaged file only gets a warning. */
static int add_listed(struct listing *listing, const char *name)
{
	char file[PATH_MAX];
	int err = format_path(file, "%s/%s", listing->path, name);

	if (!err)
		err = add_snapshot(listing->snapshots, file, true);
	if (err == -ENOMEM)
		return log_oom();
	listing->forbidden += err == -EACCES;
	/* ENOENT is normal, because the agent removes its oldest files. */
	if (err && err != -ENOENT && err != -EACCES)
		explain_bad_snapshot(err, file, "warning: ");
	return 0;
}

static int add_archived(struct listing *listing, const char *monitor, __s64 end_ns)
{
	char name[NAME_MAX + 1];

	archive_name_format(monitor, end_ns, name);
	return add_listed(listing, name);
}

static void warn_of_forbidden(const struct listing *listing)
{
	if (listing->forbidden)
		log_warning("not allowed to read %zu of the snapshots in %s", listing->forbidden,
			    listing->path);
}

static int add_unread(struct listing *listing, size_t first, const char *monitor, __s64 end_ns)
{
	struct snapshot_list *snapshots = listing->snapshots;
	struct archive_names *names;
	size_t index = first;

	while (index < snapshots->unread_count && !streq(snapshots->unread[index].monitor, monitor))
		index++;
	if (index == snapshots->unread_count) {
		if (grow_array(&snapshots->unread, index, sizeof(*snapshots->unread)))
			return log_oom();
		names = &snapshots->unread[snapshots->unread_count++];
		*names = (struct archive_names){ .directory = listing->path };
		snprintf(names->monitor, sizeof(names->monitor), "%s", monitor);
	}
	names = &snapshots->unread[index];
	if (grow_array(&names->ends_ns, names->count, sizeof(*names->ends_ns)))
		return log_oom();
	names->ends_ns[names->count++] = end_ns;
	return 0;
}

/* Reads the earliest or the latest file. Returns 1 if it is what its name says, and else 0. */
static int add_outermost(struct listing *listing, struct archive_names *names, bool is_latest)
{
	const struct snapshot_list *snapshots = listing->snapshots;
	const size_t before = snapshots->count;
	__s64 *outermost = names->ends_ns, end_ns;
	const struct snapshot_info *info;
	int err;

	for (__s64 *end = names->ends_ns; end < names->ends_ns + names->count; end++)
		if (is_latest ? *end > *outermost : *end < *outermost)
			outermost = end;
	end_ns = TAKE(*outermost, names->ends_ns[--names->count]);
	err = add_archived(listing, names->monitor, end_ns);
	if (err || snapshots->count == before)
		return err;
	info = &snapshots->all[before];
	return snapshot_end(info) == end_ns && streq(info->of.name, names->monitor) &&
	       snapshot_is_archived(info);
}

/* If either file is not what its name says, the other names are not trusted, and all are read. */
static int add_first_and_last(struct listing *listing, struct archive_names *names)
{
	int result = add_outermost(listing, names, true);

	if (result > 0 && names->count)
		result = add_outermost(listing, names, false);
	while (!result && names->count)
		result = add_archived(listing, names->monitor, names->ends_ns[--names->count]);
	return MIN(result, 0);
}

static int add_directory(struct snapshot_list *snapshots, const char *path, bool reads_all)
{
	AUTO(close_dir) DIR *directory = opendir(path);
	const size_t before = snapshots->count, first_unread = snapshots->unread_count;
	struct listing listing = { .snapshots = snapshots, .path = path };
	char monitor[PERFPIN_NAME_SIZE];
	const struct dirent *entry;
	__s64 end_ns;
	int err = 0;

	if (!directory)
		return log_errno(negative_errno(), "cannot list %s", path);
	while (!err && (entry = readdir(directory))) {
		if (!reads_all && archive_name_parse(entry->d_name, monitor, &end_ns))
			err = add_unread(&listing, first_unread, monitor, end_ns);
		else if (streq(strrchr(entry->d_name, '.') ?: "", SNAPSHOT_SUFFIX))
			err = add_listed(&listing, entry->d_name);
	}
	for (size_t i = first_unread; !err && i < snapshots->unread_count; i++)
		err = add_first_and_last(&listing, &snapshots->unread[i]);
	if (err)
		return err;
	if (listing.forbidden && snapshots->count == before)
		return log_error(-EACCES,
				 "not allowed to read the snapshots in %s; join the group that they belong to",
				 path);
	warn_of_forbidden(&listing);
	return 0;
}

int snapshot_list_add_directory(struct snapshot_list *snapshots, const char *path)
{
	return add_directory(snapshots, path, true);
}

static bool is_partial(const struct snapshot_info *info)
{
	return info->of.selection;
}

/* Two snapshots with different selectors can share samples, and nothing tells which. */
static void warn_of_mixed_selections(const struct snapshot_list *snapshots)
{
	for (const struct snapshot_info *a = snapshots->all, *end = a + snapshots->count; a < end;
	     a++) {
		for (const struct snapshot_info *b = a + 1;
		     is_partial(a) && b < end && same_monitor(&a->of, &b->of); b++) {
			if (a->of.selection == b->of.selection || a->of.from_ns >= b->of.to_ns ||
			    b->of.from_ns >= a->of.to_ns)
				continue;
			log_warning("%s and %s are different selections of the same time, and a sample that is in both counts twice",
				    a->path, b->path);
			return;
		}
	}
}

static int compare_snapshots(const void *left, const void *right)
{
	const struct snapshot_info *a = left, *b = right;

	if (!same_monitor(&a->of, &b->of))
		return COMPARE(a->of.started_ns + a->of.epoch_offset_ns, b->of.started_ns + b->of.epoch_offset_ns) ?:
			       strcmp(a->of.name, b->of.name);
	return COMPARE(b->of.selection, a->of.selection) ?:
		       COMPARE(a->of.to_ns, b->of.to_ns) ?:
							   COMPARE(a->of.from_ns, b->of.from_ns);
}

static const char *only_name(const struct snapshot_list *snapshots, size_t first)
{
	for (size_t i = first; i < snapshots->count; i++)
		if (!streq(snapshots->all[i].of.name, snapshots->all[first].of.name))
			return PERFPIN_DEFAULT_NAME;
	return first < snapshots->count ? snapshots->all[first].of.name : PERFPIN_DEFAULT_NAME;
}

/* A partial snapshot repeats samples of the archive, so it is used only if there is no archive. */
static int choose_in_directory(struct snapshot_list *snapshots, const char *path,
			       const char *given_name)
{
	size_t first = snapshots->count, kept = first;
	const size_t first_unread = snapshots->unread_count;
	int err = add_directory(snapshots, path, false);
	char name[PERFPIN_NAME_SIZE];
	bool has_whole = false;

	if (err)
		return err;
	snprintf(name, sizeof(name), "%s", given_name ?: only_name(snapshots, first));
	for (size_t i = first; i < snapshots->count; i++)
		has_whole |=
			streq(snapshots->all[i].of.name, name) && !is_partial(&snapshots->all[i]);
	for (size_t i = first; i < snapshots->count; i++) {
		if (streq(snapshots->all[i].of.name, name) &&
		    !(has_whole && is_partial(&snapshots->all[i])))
			snapshots->all[kept++] = snapshots->all[i];
		else
			free(snapshots->all[i].path);
	}
	snapshots->count = kept;
	for (size_t i = snapshots->unread_count; i-- > first_unread;)
		if (!streq(snapshots->unread[i].monitor, name))
			forget_unread(snapshots, i);
	if (kept == first && !given_name)
		return log_error(-ENOENT,
				 "%s has no snapshot (*" SNAPSHOT_SUFFIX
				 ") of monitor '%s'; give the NAME that its files begin with",
				 path, name);
	return 0;
}

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int snapshot_list_add_inputs(const struct words *inputs, struct snapshot_list *snapshots)
{
	int err = 0;

	for (size_t i = 0; !err && i < inputs->count; i++)
		err = is_directory(inputs->words[i]) ?
			      add_directory(snapshots, inputs->words[i], false) :
			      snapshot_list_add_file(snapshots, inputs->words[i]);
	return err;
}

static void keep_named(struct snapshot_list *snapshots, const char *name)
{
	for (size_t i = snapshots->count; i--;)
		if (!streq(snapshots->all[i].of.name, name))
			snapshot_list_remove(snapshots, i);
}

int snapshot_list_choose(const struct words *inputs, const char *name, bool any_file,
			 struct snapshot_list *ret)
{
	AUTO(snapshot_list_release) struct snapshot_list snapshots = {};
	int err = 0;

	for (const char **input = inputs->words; !err && input < inputs->words + inputs->count;
	     input++)
		err = is_directory(*input) ? choose_in_directory(&snapshots, *input, name) :
					     snapshot_list_add_file(&snapshots, *input);
	if (name && !any_file)
		keep_named(&snapshots, name);
	if (!err && !snapshots.count)
		return log_error(-ENOENT,
				 "%s has no snapshot of monitor '%s'; leave out the NAME, or give another",
				 inputs->words[0], name);
	if (err)
		return err;
	qsort(snapshots.all, snapshots.count, sizeof(*snapshots.all), compare_snapshots);
	warn_of_mixed_selections(&snapshots);
	*ret = TAKE(snapshots, (struct snapshot_list){});
	return 0;
}

int snapshot_list_add_times(struct snapshot_list *snapshots, __s64 from_ns, __s64 to_ns)
{
	__u64 window_ns = 0;
	int err = 0;

	if (!snapshots->unread_count)
		return 0;
	/* Some queries widen their interval to whole windows. */
	for (size_t i = 0; i < snapshots->count; i++)
		window_ns = MAX(window_ns, snapshots->all[i].of.window_ns);
	while (!err && snapshots->unread_count) {
		struct archive_names *names = snapshots->unread;
		struct listing listing = { .snapshots = snapshots, .path = names->directory };
		const size_t count = archive_names_select(names, MAX(from_ns, 0) - (__s64)window_ns,
							  to_ns ?: INT64_MAX);

		for (size_t i = 0; !err && i < count; i++)
			err = add_archived(&listing, names->monitor, names->ends_ns[i]);
		warn_of_forbidden(&listing);
		forget_unread(snapshots, 0);
	}
	qsort(snapshots->all, snapshots->count, sizeof(*snapshots->all), compare_snapshots);
	return err;
}
