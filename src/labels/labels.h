/* SPDX-License-Identifier: MIT */
/* The names that people know a cgroup by, from the way that systemd and runtimes lay out paths. */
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

/* Raw bytes; empty where the path has none. */
struct labels {
	char of[LABELS][PERFPIN_CGROUP_NAME_SIZE];
};

/* The innermost container and pod, and the innermost unit that is not inside that container. */
void labels_of(const char *path, struct labels *ret);

/* Whether the cgroup or an ancestor has a name that the operator could have typed so. */
bool label_matches(enum label label, const char *path, const char *typed);

/* A key for each, null where there is none. */
void labels_write_json(const char *path, struct json *json);
