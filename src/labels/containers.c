// SPDX-License-Identifier: MIT
#include "labels/containers.h"

#define HEADER	      "perfpin-containers 1\n"
#define MAX_LINE_SIZE (LABELS * 2 * PERFPIN_CGROUP_NAME_SIZE)

void containers_release(struct containers *containers)
{
	dict_clear(&containers->by_id, NULL);
	arena_clear(&containers->text);
	free(containers->all);
	*containers = (struct containers){};
}

const struct container *containers_find(const struct containers *containers, const char *id)
{
	return dict_find(&containers->by_id, id, strlen(id));
}

/* No runtime allows these characters in a name, and they would end a field of the file. */
static size_t kept_length(const char *name)
{
	return name ? MIN(strcspn(name, "\t\n"), PERFPIN_CGROUP_NAME_SIZE - 1) : 0;
}

static const char *copy_name(struct containers *containers, const char *name)
{
	const size_t length = kept_length(name);
	char *copy = arena_allocate(&containers->text, length + 1);

	return copy ? memcpy(copy, name, length) : NULL;
}

static bool has_name(const struct container *container)
{
	for_each_row(name, container->names)
		if (kept_length(*name))
			return true;
	return false;
}

int containers_add(struct containers *containers, const struct container *container)
{
	struct container copy = {}, *added;

	/* An id that was cut could be another container's. */
	if (kept_length(container->id) != strlen(container->id))
		return 0;
	if (!has_name(container) || containers_find(containers, container->id))
		return 0;
	for (int label = 0; label < LABELS; label++) {
		const char *name = container->names[label];

		if (kept_length(name) && !(copy.names[label] = copy_name(containers, name)))
			return -ENOMEM;
	}
	copy.id = copy_name(containers, container->id);
	if (!copy.id || grow_array(&containers->all, containers->count, sizeof(struct container *)))
		return -ENOMEM;
	added = dict_get(&containers->by_id, container->id, strlen(container->id), sizeof(*added),
			 NULL);
	if (!added)
		return -ENOMEM;
	*added = copy;
	containers->all[containers->count++] = added;
	return 0;
}

static int add_line(struct containers *containers, char *line)
{
	struct container container = { .id = strsep(&line, "\t") };

	for (char *value; (value = strsep(&line, "\t"));) {
		const char *key = strsep(&value, "=");

		for (int label = FIRST_NAMED_LABEL; label < LABELS; label++)
			if (streq(key, label_names[label]))
				container.names[label] = value;
	}
	return *container.id ? containers_add(containers, &container) : 0;
}

int containers_read(struct containers *containers, FILE *file)
{
	char line[MAX_LINE_SIZE];
	bool begins_line = true;
	int err = 0;

	if (!fgets(line, sizeof(line), file) || !streq(line, HEADER))
		return 0;
	while (!err && fgets(line, sizeof(line), file)) {
		char *end = strchr(line, '\n');

		/* A part of a line could give a part of a name. */
		if (TAKE(begins_line, end != NULL) && end) {
			*end = '\0';
			err = add_line(containers, line);
		}
	}
	return err;
}

void containers_write(const struct containers *containers, FILE *out)
{
	fputs(HEADER, out);
	for (size_t i = containers->count - MIN(containers->count, MAX_CONTAINERS);
	     i < containers->count; i++) {
		const struct container *container = containers->all[i];

		fputs(container->id, out);
		for (int label = 0; label < LABELS; label++)
			if (container->names[label])
				fprintf(out, "\t%s=%s", label_names[label],
					container->names[label]);
		fputc('\n', out);
	}
}
