/* SPDX-License-Identifier: MIT */
/*
 * A sample's groups, under the names of OpenTelemetry's semantic conventions. A resource is what
 * the sample ran in: the host, and the cgroup with its unit, container and pod.
 */
#pragma once

#include <limits.h>

#include "base/text.h"
#include "labels/host.h"
#include "model/sample_list.h"

#define SERVICE_NAME "service.name"

#define MAX_ATTRIBUTES \
	(MAX_GIVEN_ATTRIBUTES + MAX_HOST_LABELS + GROUP_KEYS + PERFPIN_MAX_LABELS + 3)

/* No two have the same key. */
struct attributes {
	struct attribute of[MAX_ATTRIBUTES];
	size_t count;
};

struct sample_attributes {
	struct attributes resource; /* begins with those that are not groups */
	size_t ungrouped;	    /* how many those are */
	struct attributes sample;
	bool has_trace; /* the ids are then here, and not among the attributes */
	__u8 trace_id[PERFPIN_TRACE_ID_SIZE];
	__u8 span_id[PERFPIN_SPAN_ID_SIZE];
	struct group_pairs app_labels;
	struct host_labels labels;
	char service[ESCAPED_SIZE(PERFPIN_CGROUP_NAME_SIZE)];
	char host[ESCAPED_SIZE(HOST_NAME_MAX)];
};

void attributes_of(const struct profile *profile, const struct node *leaf,
		   struct sample_attributes *ret);

/* The same without those of the host and the service, which is quick enough for each sample. */
void attributes_of_groups(const struct profile *profile, const struct node *leaf,
			  struct sample_attributes *ret);

/* Removes from a list that is not empty the leaves of its first resource, and returns them. */
struct sample_list sample_list_take_resource(const struct profile *profile,
					     struct sample_list *list);
