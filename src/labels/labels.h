/* SPDX-License-Identifier: MIT */
/* Derives a cgroup's systemd unit, container and pod from its path. */
#pragma once

#include <perfpin/abi.h>

#include "base/json.h"

enum label {
	LABEL_UNIT,
	LABEL_CONTAINER,
	LABEL_POD,
	LABELS,
};

extern const char *const label_names[LABELS];

/* The values are not escaped. A label that the path does not have is empty. */
struct labels {
	char of[LABELS][PERFPIN_CGROUP_NAME_SIZE];
};

/* Finds the innermost container and pod, and the innermost unit outside any container. */
void labels_of(const char *path, struct labels *ret);

/* Returns true if typed, a selector's value, names the cgroup or one of its ancestors. */
bool label_matches(enum label label, const char *path, const char *typed);

/* Writes one key for each label, with null for a label that the path does not have. */
void labels_write_json(const char *path, struct json *json);
