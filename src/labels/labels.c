// SPDX-License-Identifier: MIT
#include "labels/labels.h"

#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/json.h"
#include "labels/containers.h"

#define HEX		  "0123456789abcdef"
#define CONTAINER_ID_SIZE 64
#define UUID_SIZE	  36
#define TASK_ID_SIZE	  32
#define STATIC_POD_SIZE	  32 /* a static pod's UID is a hash, not a UUID */

#define NAME_SIZE PERFPIN_CGROUP_NAME_SIZE

const char *const label_names[LABELS] = { "unit",     "container",	"pod",	"task", "namespace",
					  "pod_name", "container_name", "image" };

static __thread struct {
	struct containers containers;
	struct stat file; /* the last that was read */

	/* A report asks for one path many times in a row. */
	char path[PERFPIN_RECORD_SIZE];
	struct labels labels;
} learnt;

static bool next_name(const char **rest, char name[static NAME_SIZE])
{
	size_t length;

	*rest += strspn(*rest, "/");
	length = strcspn(*rest, "/");
	*(char *)mempcpy(name, *rest, MIN(length, NAME_SIZE - 1)) = '\0';
	*rest += length;
	return length;
}

static const char *suffix_of(const char *name)
{
	return strrchr(name, '.') ?: "";
}

/* systemd puts a '_' before a name that could be taken for a controller's file. */
static const char *unit_name(const char *name)
{
	return name + (*name == '_');
}

static bool is_unit(const char *name)
{
	static const char *const kinds[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

	for_each_row(kind, kinds)
		if (streq(suffix_of(name), *kind))
			return true;
	return false;
}

/*
 * A container's cgroup is named ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. The cgroup of
 * conmon has the same ID in its name, but conmon runs outside the container.
 */
static bool find_container(const char *name, char id[static NAME_SIZE])
{
	size_t length = strlen(name) - (streq(suffix_of(name), ".scope") ? strlen(".scope") : 0);
	const char *start;

	if (length < CONTAINER_ID_SIZE)
		return false;
	start = name + length - CONTAINER_ID_SIZE;
	if (strspn(start, HEX) != CONTAINER_ID_SIZE || strstr(name, "conmon-") ||
	    (start > name && !strchr("-:", start[-1])))
		return false;
	snprintf(id, NAME_SIZE, "%.*s", CONTAINER_ID_SIZE, start);
	return true;
}

/* A pod's cgroup is named podUID, or under systemd kubepods-...-podUID.slice with '_' for '-'. */
static bool find_pod(const char *name, char uid[static NAME_SIZE])
{
	const char *start = strstr(name, "-pod");
	size_t length;

	start = after_prefix(start && strstr(name, "kubepods") ? start + 1 : name, "pod");
	length = start ? strspn(start, HEX "-_") : 0;
	if ((length != UUID_SIZE && length != STATIC_POD_SIZE) ||
	    (start[length] && !after_prefix(start + length, ".slice")))
		return false;
	for (size_t i = 0; i < length; i++)
		uid[i] = (char)(start[i] == '_' ? '-' : start[i]);
	uid[length] = '\0';
	return true;
}

/* A task's cgroup is /ecs/ID, or under systemd ecstasks-ID.slice. */
static void find_task(const char *name, bool is_in_ecs, char id[static NAME_SIZE])
{
	const char *start = is_in_ecs ? name : after_prefix(name, "ecstasks-");
	const size_t length = start ? strspn(start, HEX "-") : 0;

	if ((length == TASK_ID_SIZE || length == UUID_SIZE) &&
	    streq(start + length, is_in_ecs ? "" : ".slice"))
		snprintf(id, NAME_SIZE, "%.*s", (int)length, start);
}

void labels_of_path(const char *path, struct labels *ret)
{
	const bool is_in_ecs = after_prefix(path, "/ecs/");
	char name[NAME_SIZE];

	for_each_row(label, ret->of)
		**label = '\0';
	while (next_name(&path, name)) {
		if (is_unit(name) && !*ret->of[LABEL_CONTAINER])
			snprintf(ret->of[LABEL_UNIT], NAME_SIZE, "%s", unit_name(name));
		find_pod(name, ret->of[LABEL_POD]);
		find_container(name, ret->of[LABEL_CONTAINER]);
		find_task(name, is_in_ecs, ret->of[LABEL_TASK]);
	}
}

static void add_names(const char *id, struct labels *labels)
{
	const struct container *container = containers_find(&learnt.containers, id);

	for (int label = FIRST_NAMED_LABEL; container && label < LABELS; label++)
		if (container->names[label] && !*labels->of[label])
			snprintf(labels->of[label], NAME_SIZE, "%s", container->names[label]);
}

void labels_of(const char *path, struct labels *ret)
{
	if (!*learnt.path || !streq(path, learnt.path)) {
		snprintf(learnt.path, sizeof(learnt.path), "%s",
			 strlen(path) < sizeof(learnt.path) ? path : "");
		labels_of_path(path, &learnt.labels);
		add_names(learnt.labels.of[LABEL_CONTAINER], &learnt.labels);
		add_names(learnt.labels.of[LABEL_POD], &learnt.labels);
	}
	*ret = learnt.labels;
}

int labels_learn(FILE *file)
{
	struct stat status = {};

	/* The cache's file is replaced, never changed. A snapshot's has no descriptor. */
	if (fileno(file) >= 0 && fstat(fileno(file), &status) == 0 &&
	    status.st_ino == learnt.file.st_ino && status.st_size == learnt.file.st_size &&
	    status.st_mtime == learnt.file.st_mtime)
		return 0;
	learnt.file = status;
	learnt.path[0] = '\0';
	/* Keep the memory level in a reader that runs for months. */
	if (learnt.containers.count > 4 * (size_t)MAX_CONTAINERS)
		containers_release(&learnt.containers);
	return containers_read(&learnt.containers, file);
}

/* Matches as systemctl does: typed is a glob, and may leave out ".service". */
static bool unit_matches(const char *name, const char *typed)
{
	char service[NAME_SIZE + sizeof(".service")];

	snprintf(service, sizeof(service), "%s.service", typed);
	return (is_unit(name) || streq(suffix_of(name), ".slice")) &&
	       (fnmatch(typed, unit_name(name), FNM_NOESCAPE) == 0 ||
		fnmatch(service, unit_name(name), FNM_NOESCAPE) == 0);
}

/* Accepts a prefix of the id, as runtimes print it, and skips kubectl's "containerd://". */
static bool id_matches(const char *id, const char *typed)
{
	const char *slash = strrchr(typed, '/');

	typed = slash ? slash + 1 : typed;
	return *typed && strncasecmp(id, typed, strlen(typed)) == 0;
}

static bool name_matches(const char *name, const char *typed)
{
	return *name && fnmatch(typed, name, FNM_NOESCAPE) == 0;
}

/* As people name an image: with or without its registry and its tag or digest. */
static bool image_matches(const char *image, const char *typed)
{
	for (const char *start = image; start;
	     start = strchr(start, '/') ? strchr(start, '/') + 1 : NULL) {
		const char *base = strrchr(start, '/') ?: start;
		char untagged[NAME_SIZE];

		snprintf(untagged, sizeof(untagged), "%.*s",
			 (int)(base + strcspn(base, ":@") - start), start);
		if (name_matches(start, typed) || name_matches(untagged, typed))
			return true;
	}
	return false;
}

static bool matches_by_name(enum label label, const struct labels *labels, const char *typed)
{
	char qualified[2 * NAME_SIZE];

	switch (label) {
	case LABEL_CONTAINER:
		return name_matches(labels->of[LABEL_CONTAINER_NAME], typed);
	case LABEL_POD:
		snprintf(qualified, sizeof(qualified), "%s/%s", labels->of[LABEL_NAMESPACE],
			 labels->of[LABEL_POD_NAME]);
		return *labels->of[LABEL_POD_NAME] &&
		       name_matches(strchr(typed, '/') ? qualified : labels->of[LABEL_POD_NAME],
				    typed);
	case LABEL_TASK:
		return id_matches(labels->of[label], typed);
	case LABEL_IMAGE:
		return image_matches(labels->of[label], typed);
	default:
		return name_matches(labels->of[label], typed);
	}
}

/* A name such as "db" could also be the start of another's id. */
static bool is_learnt_name(enum label label, const char *typed)
{
	const enum label of_name = label == LABEL_POD ? LABEL_POD_NAME : LABEL_CONTAINER_NAME;

	for (size_t i = 0; i < learnt.containers.count; i++)
		if (streq(learnt.containers.all[i]->names[of_name] ?: "", typed))
			return true;
	return false;
}

static bool matches_by_path(enum label label, const char *path, const char *typed)
{
	char name[NAME_SIZE], id[NAME_SIZE];

	while (next_name(&path, name)) {
		bool is_container = find_container(name, id);

		if (label == LABEL_UNIT ? unit_matches(name, typed) :
		    label == LABEL_POD	? find_pod(name, id) && id_matches(id, typed) :
					  is_container && id_matches(id, typed))
			return true;
		/* A container's own systemd has units of the same names as the host's. */
		if (label == LABEL_UNIT && is_container)
			break;
	}
	return false;
}

bool label_matches(enum label label, const char *path, const char *typed)
{
	struct labels labels;

	if (label == LABEL_UNIT)
		return matches_by_path(label, path, typed);
	labels_of(path, &labels);
	if (matches_by_name(label, &labels, typed))
		return true;
	return label < FIRST_NAMED_LABEL && matches_by_path(label, path, typed) &&
	       !is_learnt_name(label, typed);
}

void labels_write_json(const char *path, struct json *json)
{
	struct labels labels;

	labels_of(path, &labels);
	for (int label = 0; label < LABELS; label++)
		json_name(json, label_names[label], *labels.of[label] ? labels.of[label] : NULL);
}
