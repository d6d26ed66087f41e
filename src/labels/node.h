/* SPDX-License-Identifier: MIT */
/*
 * Finds the names of containers and pods in the files that the kubelet and the runtimes leave on
 * the node. Only root can read most of them.
 */
#pragma once

#include "labels/containers.h"

struct node_files {
	int root;		  /* $PERFPIN_HOST_ROOT, or else / */
	struct containers listed; /* those of the files that list many, once has_listed is set */
	bool has_listed;
};

#define NODE_FILES_INIT ((struct node_files){ .root = -1 })

void node_files_release(struct node_files *node);

/*
 * Adds the container and the pod of a cgroup path, unless they are known or the node has no names
 * for them. Fails only for lack of memory.
 */
int node_files_name_cgroup(struct node_files *node, const char *path, struct containers *known);
