/* SPDX-License-Identifier: MIT */
/*
 * A cgroup's systemd unit, container and pod. The path gives their ids, and `sync` finds the names
 * that go with those.
 */
#pragma once

#include <perfpin/abi.h>

#include "base/base.h"

struct json;

enum label {
	LABEL_UNIT,
	LABEL_CONTAINER,
	LABEL_POD,
	LABEL_TASK, /* of Amazon ECS */
	LABEL_NAMESPACE,
	LABEL_POD_NAME,
	LABEL_CONTAINER_NAME,
	LABEL_IMAGE,
	LABELS,
	FIRST_NAMED_LABEL = LABEL_TASK, /* from here on, the node's files can give the value */
};

extern const char *const label_names[LABELS];

/* The values are not escaped. A label that the path does not have is empty. */
struct labels {
	char of[LABELS][PERFPIN_CGROUP_NAME_SIZE];
};

/* Finds the innermost container and pod, and the innermost unit outside any container. */
void labels_of_path(const char *path, struct labels *ret);

/* The same, with the names that have been learnt. */
void labels_of(const char *path, struct labels *ret);

/*
 * Learns the names in a file of containers, for this thread. Ids are unique across hosts, so the
 * files of all monitors and snapshots can be mixed. Fails only for lack of memory.
 */
int labels_learn(FILE *file);

/* Returns true if typed, a selector's value, names the cgroup or one of its ancestors. */
bool label_matches(enum label label, const char *path, const char *typed);

/* Writes one key for each label, with null for a label that the path does not have. */
void labels_write_json(const char *path, struct json *json);
