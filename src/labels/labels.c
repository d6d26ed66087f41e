// SPDX-License-Identifier: MIT
#include "labels/labels.h"

#include <fnmatch.h>
#include <strings.h>

#define HEX		  "0123456789abcdef"
#define CONTAINER_ID_SIZE 64
#define UUID_SIZE	  36
#define STATIC_POD_SIZE	  32 /* a static pod's UID is a hash, not a UUID */

#define NAME_SIZE PERFPIN_CGROUP_NAME_SIZE

const char *const label_names[LABELS] = { "unit", "container", "pod" };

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

void labels_of(const char *path, struct labels *ret)
{
	char name[NAME_SIZE];

	for_each_row(label, ret->of)
		**label = '\0';
	while (next_name(&path, name)) {
		if (is_unit(name) && !*ret->of[LABEL_CONTAINER])
			snprintf(ret->of[LABEL_UNIT], NAME_SIZE, "%s", unit_name(name));
		find_pod(name, ret->of[LABEL_POD]);
		find_container(name, ret->of[LABEL_CONTAINER]);
	}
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

bool label_matches(enum label label, const char *path, const char *typed)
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

void labels_write_json(const char *path, struct json *json)
{
	struct labels labels;

	labels_of(path, &labels);
	for (int label = 0; label < LABELS; label++)
		json_name(json, label_names[label], *labels.of[label] ? labels.of[label] : NULL);
}
