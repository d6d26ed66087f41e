// SPDX-License-Identifier: MIT
/* Saves the names of the containers and pods that a snapshot has, and of no others. */
#include "labels/containers.h"
#include "base/cgroups.h"
#include "reader/reader.h"
#include "reader/symbols.h"
#include "snapshot/builder.h"
#include "snapshot/view.h"

struct choice {
	const struct view *view; /* or NULL */
	struct containers known;
	struct containers chosen;
	struct dict tried; /* cgroup paths */
};

static void choice_release(struct choice *choice)
{
	containers_release(&choice->known);
	containers_release(&choice->chosen);
	dict_clear(&choice->tried, NULL);
}

/*
 * A tenant could name a cgroup after another's container, to learn that one's names. So only the
 * ids count that it cannot have chosen: none in its home, in a delegated cgroup or in a container.
 */
static void find_trusted_ids(const struct view *view, const char *path, struct labels *labels)
{
	size_t limit = cgroup_undelegated_length(path), length = 0;
	char prefix[PATH_MAX];

	if (*view->home && cgroup_is_within(path, view->home))
		limit = MIN(limit, strlen(view->home));
	labels_of_path("/", labels);
	/* A pod is never delegated, so its containers count even after it has gone. */
	while (path[length] && !*labels->of[LABEL_CONTAINER] &&
	       (length < limit || (length == limit && *labels->of[LABEL_POD]))) {
		length += 1 + strcspn(path + length + 1, "/");
		snprintf(prefix, sizeof(prefix), "%.*s", (int)length, path);
		labels_of_path(prefix, labels);
	}
}

static int choose_path(struct choice *choice, const char *path)
{
	struct labels labels;
	const char *const ids[] = { labels.of[LABEL_CONTAINER], labels.of[LABEL_POD] };
	bool is_new = false;

	if (!dict_get(&choice->tried, path, strlen(path), 0, &is_new))
		return -ENOMEM;
	if (!is_new)
		return 0;
	labels_of_path(path, &labels);
	if (choice->view && (*ids[0] || *ids[1]))
		find_trusted_ids(choice->view, path, &labels);
	for_each_row(id, ids) {
		const struct container *container = containers_find(&choice->known, *id);

		if (container && containers_add(&choice->chosen, container))
			return -ENOMEM;
	}
	return 0;
}

static int choose_cgroup(const struct perfpin_cgroup *cgroup, void *context)
{
	struct choice *choice = context;

	if (choice->view && !view_has_cgroup(choice->view, cgroup->path))
		return 0;
	return choose_path(choice, cgroup->path);
}

static int choose(struct snapshot_builder *builder, struct choice *choice)
{
	const struct column *sections = builder->draft->sections;
	const struct snapshot_process *processes = (const void *)sections[SECTION_PROCESSES].data;
	int err = 0;

	for (size_t i = 0; !err && i < sections[SECTION_PROCESSES].size / sizeof(*processes); i++)
		err = choose_path(choice, (const char *)sections[SECTION_STRINGS].data +
						  processes[i].cgroup);
	if (err || builder->draft->of.selection)
		return err;
	return perfpin_reader_cgroups(builder->reader, choose_cgroup, choice);
}

int builder_add_containers(struct snapshot_builder *builder)
{
	AUTO(close_file) FILE *names = reader_open_containers(builder->reader);
	AUTO(choice_release) struct choice choice = { .view = builder->options->view };
	AUTO(free_ptr) char *text = NULL;
	size_t size = 0;
	FILE *memory;
	int err;

	if (!names || builder->err)
		return 0;
	err = containers_read(&choice.known, names);
	if (err)
		return err;
	err = choose(builder, &choice);
	if (err)
		return err;
	memory = open_memstream(&text, &size);
	if (!memory)
		return -ENOMEM;
	containers_write(&choice.chosen, memory);
	if (fclose(memory))
		return -ENOMEM;
	builder_append(builder, SECTION_CONTAINERS, text, size);
	return 0;
}
