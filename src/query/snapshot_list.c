// SPDX-License-Identifier: MIT
#include "query/snapshot_list.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "reader/reader.h"

void snapshot_list_release(struct snapshot_list *snapshots)
{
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

static int add_snapshot(struct snapshot_list *snapshots, const char *path)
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
	snapshots->all[snapshots->count] = (struct snapshot_info){ .path = strdup(path),
								   .size = status.st_size,
								   .of = header.of };
	return snapshots->all[snapshots->count++].path ? 0 : -ENOMEM;
}

int snapshot_list_add_file(struct snapshot_list *snapshots, const char *path)
{
	int err = add_snapshot(snapshots, path);

	if (err == -ESPIPE)
		return log_error(err, "%s is not a regular file; save the snapshot in one first",
				 path);
	return err ? explain_bad_snapshot(err, path, "") : 0;
}

int snapshot_list_add_directory(struct snapshot_list *snapshots, const char *path)
{
	AUTO(close_dir) DIR *directory = opendir(path);
	const size_t before = snapshots->count;
	const struct dirent *entry;
	size_t forbidden = 0;
	char file[PATH_MAX];

	if (!directory)
		return log_errno(negative_errno(), "cannot list %s", path);
	while ((entry = readdir(directory))) {
		int err;

		if (!streq(strrchr(entry->d_name, '.') ?: "", SNAPSHOT_SUFFIX))
			continue;
		err = format_path(file, "%s/%s", path, entry->d_name);
		if (!err)
			err = add_snapshot(snapshots, file);
		if (err == -ENOMEM)
			return log_oom();
		forbidden += err == -EACCES;
		/* ENOENT is normal, because the agent removes its oldest files. */
		if (err && err != -ENOENT && err != -EACCES)
			explain_bad_snapshot(err, file, "warning: ");
	}
	if (forbidden && snapshots->count == before)
		return log_error(-EACCES,
				 "not allowed to read the snapshots in %s; join the group that they belong to",
				 path);
	if (forbidden)
		log_warning("not allowed to read %zu of the snapshots in %s", forbidden, path);
	return 0;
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
	int err = snapshot_list_add_directory(snapshots, path);
	char name[PERFPIN_NAME_SIZE];
	bool has_whole = false;

	if (err)
		return err;
	snprintf(name, sizeof(name), "%s", given_name ?: only_name(snapshots, first));
	for (size_t i = first; i < snapshots->count; i++)
		has_whole |=
			streq(snapshots->all[i].of.name, name) && !is_partial(&snapshots->all[i]);
	for (size_t i = first; i < snapshots->count; i++) {
		snapshots->all[i].is_optional = true;
		if (streq(snapshots->all[i].of.name, name) &&
		    !(has_whole && is_partial(&snapshots->all[i])))
			snapshots->all[kept++] = snapshots->all[i];
		else
			free(snapshots->all[i].path);
	}
	snapshots->count = kept;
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
		err = (is_directory(inputs->words[i]) ?
			       snapshot_list_add_directory :
			       snapshot_list_add_file)(snapshots, inputs->words[i]);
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
