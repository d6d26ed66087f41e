// SPDX-License-Identifier: MIT
/* Caches the names of a monitor's containers and pods, which go from the node when they do. */
#include "labels/node.h"
#include "reader/reader.h"
#include "symbols/cache.h"
#include "sync/pass.h"

struct search {
	struct containers known;
	struct node_files node;
	struct dict tried; /* cgroup paths */
	__u64 since_ns;
};

static void search_release(struct search *search)
{
	containers_release(&search->known);
	node_files_release(&search->node);
	dict_clear(&search->tried, NULL);
}

static int try_path(struct search *search, const char *path)
{
	bool is_new = false;

	if (!dict_get(&search->tried, path, strlen(path), 0, &is_new))
		return -ENOMEM;
	return is_new ? node_files_name_cgroup(&search->node, path, &search->known) : 0;
}

static int try_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	struct search *search = context;
	const __u64 removed_ns = cgroup->slot->removed_ns;

	return removed_ns && removed_ns < search->since_ns ? 0 : try_path(search, cgroup->path);
}

static int try_entry(const struct perfpin_entry *entry, void *context)
{
	return try_path(context, entry->cgroup);
}

/* A monitor that has no slot for a cgroup knows of it only from its samples. */
static int try_all(struct search *search, struct perfpin_reader *reader)
{
	int err = perfpin_reader_cgroups(reader, try_cgroup, search);

	if (err || (reader_layout(reader)->cgroups && !perfpin_reader_census(reader)->untracked))
		return err;
	return perfpin_reader_counts(reader, rounddown(search->since_ns, reader_window_ns(reader)),
				     FOREVER, try_entry, search);
}

int pass_cache_containers(struct sync_pass *pass, const struct sync_scope *scope)
{
	AUTO(search_release)
	struct search search = { .node = NODE_FILES_INIT, .since_ns = scope->since_ns };
	AUTO(replacement_discard) struct replacement out = {};
	const struct containers_file name = containers_file(pass->meta->name);
	AUTO(close_file) FILE *old = file_from_fd(cache_open(pass->directory, name.text));
	size_t count;
	int err = old ? containers_read(&search.known, old) : 0;

	if (err)
		return err;
	cache_touch(pass->directory, name.text);
	count = search.known.count;
	err = try_all(&search, scope->reader);
	if (search.known.count == count)
		return err;
	err = cache_begin(pass->directory, name.text, &out);
	if (err)
		return err;
	containers_write(&search.known, out.file);
	return replacement_commit(&out);
}
